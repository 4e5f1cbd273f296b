"""Says a rule in plain words."""

import calendar
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time
from itertools import groupby
from zoneinfo import ZoneInfo

from cronsim import CronSim

from core.schedules.clock import DAY
from core.schedules.days import WEEK, WEEKEND, WORKDAYS, Days, Nth
from core.schedules.times import At, Pulse, Times

# Not the calendar module's names, which follow the machine's language.
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
KINDS = {WEEK: "day", WORKDAYS: "weekday", WEEKEND: "weekend day"}


def sentence(clauses: list[str], starts: datetime | None, ends: datetime | None, zone: ZoneInfo) -> str:
    text = ", and ".join(clauses)
    if starts:
        text += f", from {_bound(starts.astimezone(zone), time())}"
    if ends:
        text += f", until {_bound(ends.astimezone(zone), time(23, 59, 59), 'the end of ')}"
    return f"{text[:1].upper()}{text[1:]} ({zone_name(zone.key)})"


def zone_name(zone: str) -> str:
    if zone.startswith("Etc/GMT") and zone[7:8] in ("+", "-"):  # These names have their signs reversed.
        return f"UTC{-int(zone[7:]):+d}"
    return zone


def cron(expression: str) -> str:
    fields = CronSim(expression, datetime.min)
    return fields.explain() + ("" if fields.day_and else ", either of which is enough")


def once(moments: Sequence[datetime], zone: ZoneInfo) -> str:
    said = listed(moment(one.astimezone(zone)) for one in sorted(moments))
    return f"once, on {said}" if len(moments) == 1 else f"on {said}"


def part(days: Days, times: Times, skip: Sequence[Days], zone: ZoneInfo) -> str:
    if isinstance(times, At):
        text = f"{_days(days)} at {listed(clock(minute) for minute in sorted(times.at))}"
    else:
        text = _interval(times, zone)
        if days != Days():
            text += f", {_days(days, bare=bool(days.dates) or not days.weekdays)}"
    if days.anchor:
        text += f", counted from {_anchor(days.anchor, days.unit)}"
    if skip:
        text += f", except {listed(_days(skipped, bare=True) for skipped in skip)}"
    if days.within == "month" and days.nth and all(_rare(one, days.months) for one in days.nth):
        text += ", skipping " + ("years" if len(days.months) == 1 else "months") + " that have no such day"
    return text


def listed(items: Iterable[str], joint: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {joint} {last}" if most else last


def clock(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"


def day(value: date) -> str:
    return f"{DAY_NAMES[value.weekday()]} {value.day} {MONTH_NAMES[value.month - 1]} {value.year}"


def moment(value: datetime) -> str:
    return f"{day(value)} at {value:%H:%M}"


def ordinal(n: int) -> str:
    return f"{n}{'th' if n % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def _bound(value: datetime, whole: time, prefix: str = "") -> str:
    return prefix + day(value) if value.time() == whole else moment(value)


def _interval(times: Times, zone: ZoneInfo) -> str:
    assert not isinstance(times, At)
    if isinstance(times, Pulse):
        return f"every {_length(times.pulse)}, counted from {moment(times.anchor.astimezone(zone))}"
    text = f"every {_length(times.step)}"
    if not times.all_day:
        last = times.minutes[-1]
        return f"{text} from {clock(times.first)} to {clock(last)}{' the next day' if last >= DAY else ''}"
    if times.step > 60:
        shown = [clock(minute) for minute in times.minutes]
        return f"{text}, at {listed(shown) if len(shown) <= 6 else ', '.join(shown[:3]) + ' and so on'}"
    if times.step == 60:
        return f"{text} at {times.first} past" if times.first else f"{text}, on the hour"
    return f"{text}, starting at {times.first} past the hour" if times.first else text


def _length(minutes: int) -> str:
    count, unit = (minutes, "minute") if minutes % 60 else (minutes // 60, "hour")
    return unit if count == 1 else f"{count} {unit}s"


def _days(days: Days, bare: bool = False) -> str:
    """`bare` is for an exception, which needs no "every day"."""
    months = _runs(days.months, lambda month: MONTH_NAMES[month - 1]) if days.months else ""
    turn = (
        f"every {'other' if days.every == 2 else ordinal(days.every)} {days.unit}" if days.every > 1 else ""
    )
    weekdays = _runs(days.weekdays, DAY_NAMES.__getitem__) if days.weekdays not in ((), WEEK) else ""
    if (
        len(days.nth) == len(days.months) == 1
        and days.nth[0].among == WEEK
        and days.nth[0].n > 0
        and not weekdays
    ):
        date_ = f"{days.nth[0].n} {months}"
        words = [f"on {date_}" if bare else f"{turn or 'every year'} on {date_}"]
    elif days.nth:
        own = turn if days.unit == days.within else ""
        of_months = months if days.within == "month" and not own else ""
        words = [f"on the {places(days.nth)} of {own or of_months or 'every ' + days.within}"]
        words += [f"in {months}" if months and not of_months else "", "" if own else turn]
        words.append(f"if that is a {_runs(days.weekdays, DAY_NAMES.__getitem__, 'or')}" if weekdays else "")
    else:
        if turn:
            words = [turn, weekdays and f"{'on' if days.unit == 'week' else 'if that is a'} {weekdays}"]
        elif bare:
            words = [weekdays and f"on {weekdays}"]
        else:
            words = ["every weekday" if days.weekdays == WORKDAYS else f"every {weekdays or 'day'}"]
        words.append(months and f"in {months}")
    if days.season:
        words.append(_span([f"{number} {MONTH_NAMES[month - 1]}" for month, number in days.season]))
    if days.dates:
        words.append(_span([day(one) for one in days.dates]))
    return " ".join(word for word in words if word) or "every day"


def _anchor(anchor: date, unit: str) -> str:
    month = f"{MONTH_NAMES[anchor.month - 1]} {anchor.year}"
    return {"day": day(anchor), "week": f"the week of {anchor.day} {month}", "year": str(anchor.year)}.get(
        unit, month
    )


def _span(ends: list[str]) -> str:
    return f"on {ends[0]}" if ends[0] == ends[1] else f"from {ends[0]} to {ends[1]}"


def places(nth: Sequence[Nth]) -> str:
    def place(n: int) -> str:
        return ordinal(n) if n > 0 else "last" if n == -1 else f"{ordinal(-n)} to last"

    said = []
    for among, same in groupby(sorted(nth, key=lambda one: one.among), lambda one: one.among):
        numbers = [one.n for one in same]
        kind = KINDS.get(among) or _runs(among, DAY_NAMES.__getitem__, "or")
        which = _runs(numbers, place)
        said.append(which if among == WEEK and min(numbers) > 0 else f"{which} {kind}")
    return " and the ".join(said)


def _runs(numbers: Iterable[int], name: Callable[[int], str], joint: str = "and") -> str:
    """A list in which four or more in a row are given as a range."""
    said = []
    ordered = sorted(set(numbers), key=lambda number: (number < 0, number))
    for _, group in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0]):
        run = [name(number) for _, number in group]
        said += [f"{run[0]} to {run[-1]}"] if len(run) > 3 else run
    return listed(said, joint)


def _rare(nth: Nth, months: Sequence[int]) -> bool:
    shortest = min(calendar.monthrange(2001, month)[1] for month in months or [2])
    return abs(nth.n) > (shortest if nth.among == WEEK else 4 * len(nth.among))
