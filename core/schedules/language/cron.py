"""Tells a cron expression from a phrase, and checks it."""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from core.lib.errors import Refused
from core.schedules.language.words import DAYS, MONTHS

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31, L or LW",
    "month": "1 to 12, or JAN to DEC",
    "day of the week": "0 to 7 or SUN to SAT, also as in 5L or MON#2",
}
_NUMERIC = r"[\d*?][\d*?,/#lw-]*(?<!,)"


def take(text: str) -> tuple[str, str]:
    """The expression that the text starts with, or "", and the rest."""
    text = re.sub(r"^cron\b:? ?\(?([^)]*)\)?", r"\1", text).replace("@every ", "every ")
    text = text.partition(" # ")[0] if "*" in text else text  # A crontab's comment.
    first, _, rest = text.partition(" ")
    if re.fullmatch("@[a-z]+", first) and first != "@noon":
        if first not in MACROS:
            raise Refused(f"{first} is not a schedule. The macros are {', '.join(MACROS)}.")
        return MACROS[first], rest
    fields = text.split()
    numeric = [bool(re.fullmatch(_NUMERIC, field)) for field in fields]
    if not ("*" in text and re.match(r"[\d*]", text)) and not (len(fields) >= 5 and all(numeric[:3])):
        return "", text
    more = len(fields) > 5 and (numeric[5] or re.fullmatch(r"(mon|tue|wed|thu|fri|sat|sun)\S*", fields[5]))
    if len(fields) < 5 or more:
        raise Refused(
            f"A cron expression has five fields, and this has {len(fields)}. They are {', '.join(FIELDS)}, "
            "with spaces between them, and none for seconds or the year."
        )
    return _checked([_plain(field) for field in fields[:5]]), " ".join(fields[5:])


def notes(expression: str) -> list[str]:
    for field, size, span in zip(expression.split(), (60, 24), ("hour", "day"), strict=False):
        if (step := re.fullmatch(r"\*/(\d+)", field)) and size % int(step[1]):
            return [f"Cron starts counting {field} again each {span}, so the gaps are uneven."]
    return []


def _plain(field: str) -> str:
    for name in DAYS + MONTHS:
        field = field.replace(name, name[:3])
    return "*" if field == "?" else field.upper().rstrip(",")


def _checked(fields: list[str]) -> str:
    fields[4] = re.sub(r"(?<!SUN)(?<!0)-(SUN|0)\b", "-7", fields[4])
    for place, (name, allowed) in enumerate(FIELDS.items()):
        if not _valid([field if other == place else "*" for other, field in enumerate(fields)]):
            raise Refused(
                f"“{fields[place]}” is no {name} in cron. It takes {allowed}, and ranges go upward."
            )
    for field, size, unit in zip(fields, (60, 24), ("minutes", "hours"), strict=False):
        if (step := re.search(r"/(\d+)", field)) and int(step[1]) > size:
            raise Refused(f"Cron cannot count past {size} {unit}. Write “every {step[1]} {unit}”.")
    if not _valid(fields):
        raise Refused(f"This never fires: month {fields[3]} has no day {fields[2]}.")
    return " ".join(fields)


def _valid(fields: list[str]) -> bool:
    try:
        CronSim(" ".join(fields), datetime.min).explain()
    except (CronSimError, ValueError):
        return False
    return True
