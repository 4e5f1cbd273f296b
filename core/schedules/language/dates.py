"""Works out the days that words such as "5 March" or "next week" stand for."""

import calendar
import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

from core.lib.errors import Refused
from core.schedules.days import LAST_DATE, MONTHS_IN
from core.schedules.language import describing
from core.schedules.language.facts import Setting
from core.schedules.language.patterns import AMOUNT, DATE, MONTH, WEEKDAY, YEAR
from core.schedules.language.words import DAYS, MONTHS

MINUTES_IN = {"minute": 1, "hour": 60, "day": 1440, "week": 7 * 1440}
MAX_YEARS = 50
NEAR_DAYS = {"yesterday": -1, "today": 0, "now": 0, "tomorrow": 1, "day after tomorrow": 2}


class Written(NamedTuple):
    year: int | None
    month: int
    day: int


def span(words: str, setting: Setting, since: date | None = None) -> tuple[date, date]:
    """The first and the last day. What comes round is taken the first time from `since`, or today."""
    today = setting.today
    since, words = since or today, words.removeprefix("the ")
    if re.fullmatch(DATE, words):
        day = _date(words, today, since)
    elif words in NEAR_DAYS:
        day = today + timedelta(days=NEAR_DAYS[words])
    elif edge := re.fullmatch("(end|start|beginning) of (.+)", words):
        day = span(edge[2], setting, since)[edge[1] == "end"]
    elif is_length(words):
        day = later(words, setting.now, setting).date()
    elif named := re.search(WEEKDAY, words):
        day = _weekday(words, DAYS.index(named[0]), today if " " in words else since)
    elif place := re.fullmatch(r"(\d+)(st|nd|rd|th)", words):
        days = (since + timedelta(days=ahead) for ahead in range(93))
        if not (found := [day for day in days if day.day == int(place[1])]):
            raise Refused(f"No month has a {words}.")
        day = found[0]
    else:
        return _stretch(words, today, since)
    return day, day


def written(words: str, today: date) -> Written:
    """The numbers of a `DATE`."""
    numbers = [int(number) for number in re.findall(r"\d+", words)]
    if name := re.search(MONTH, words):
        month, day, year = MONTHS.index(name[0]) + 1, numbers[0], [*numbers, None][1]
        if words.endswith(" year"):
            year = today.year + ("next" in words)
    elif numbers[0] > 99:
        year, month, day = numbers
    else:
        day, month = numbers[:2]
        year = (numbers[2] if numbers[2] > 99 else 2000 + numbers[2]) if numbers[2:] else None
        if "." not in words and day != month and 0 < min(day, month) <= max(day, month) <= 12:
            one, other = (f"{a} {MONTHS[b - 1].title()}" for a, b in ((day, month), (month, day)))
            raise Refused(f"“{words}” is ambiguous. Write {one} or {other}.")
        if month > 12:
            day, month = month, day
    if not 1 <= month <= 12 or not 1970 <= (year or 2000) <= LAST_DATE.year:
        raise Refused(f"“{words}” is not a date.")
    if not 1 <= day <= calendar.monthrange(year or 2000, month)[1]:
        raise Refused(f"There is no {day} {MONTHS[month - 1].title()}{f' in {year}' if year else ''}.")
    return Written(year, month, day)


def minutes(words: str) -> int:
    """Of a `LENGTH`, without its months and years."""
    total = sum(amount * MINUTES_IN.get(unit, 0) for amount, unit in _amounts(words))
    if abs(total - round(total)) > 1e-6:
        raise Refused(f"“{words}” is not a whole number of minutes.")
    return round(total)


def is_length(words: str) -> bool:
    return bool(_amounts(words))


def is_short(words: str) -> bool:
    """Whether it has a length in hours or minutes, and so names a moment and not just a day."""
    return any(unit in ("minute", "hour") for _, unit in _amounts(words))


def later(words: str, moment: datetime, setting: Setting) -> datetime:
    """A `LENGTH` after the moment. Days and months keep the time on the clock, and hours really pass."""
    months = sum(amount * MONTHS_IN.get(unit, 0) for amount, unit in _amounts(words))
    length = timedelta(minutes=minutes(words))
    if months % 1:
        raise Refused(f"“{words}” is not a whole number of months.")
    if months / 12 + length.days / 366 > MAX_YEARS:
        raise Refused(f"“{words}” is more than {MAX_YEARS} years.")
    local = moment.astimezone(setting.zone).replace(microsecond=0)
    if months:
        first, last = _months(local.year, local.month + int(months), 1)
        local = local.replace(first.year, first.month, min(local.day, last.day))
    if is_short(words):
        return datetime.fromtimestamp(local.timestamp() + length.total_seconds(), setting.zone)
    return local + length


def _amounts(words: str) -> list[tuple[float, str]]:
    found = re.findall(rf"(?<!\S)({AMOUNT}) (minute|hour|day|week|month|quarter|year)", words)
    return [(1 if amount.isalpha() else float(amount), unit) for amount, unit in found]


def _date(words: str, today: date, since: date) -> date:
    year, month, number = written(words, today)
    years = [year] if year else range(since.year, since.year + 9)
    days = [date(one, month, number) for one in years if number <= calendar.monthrange(one, month)[1]]
    day = next(day for day in days if year or day >= since)
    if (named := re.match(WEEKDAY, words)) and DAYS[day.weekday()] != named[0]:
        raise Refused(f"That date is {describing.day(day)}, not a {named[0].title()}.")
    return day


def _weekday(words: str, weekday: int, since: date) -> date:
    day = since + timedelta(days=(weekday - since.weekday()) % 7)
    if words.startswith("next") and weekday > since.weekday():
        one, other = describing.day(day), describing.day(day + timedelta(days=7))
        raise Refused(f"“{words}” is ambiguous. Write {one} or {other}.")
    return day + timedelta(days=7) if day == since and words.startswith(("next", "coming")) else day


def _stretch(words: str, today: date, since: date) -> tuple[date, date]:
    name, year = re.search(MONTH, words), re.search(YEAR, words)
    if name:
        month = MONTHS.index(name[0]) + 1
        return _months(int(year[0]) if year else since.year + (month < since.month), month, 1)
    if year:
        return _months(int(year[0]), 1, 12)
    unit, ahead = words.split()[-1], words.startswith("next")
    if size := MONTHS_IN.get(unit):
        return _months(today.year, (today.month - 1) // size * size + 1 + size * ahead, size)
    if unit == "day":
        return today + timedelta(days=ahead), today + timedelta(days=ahead)
    monday = today + timedelta(days=7 * ahead - today.weekday())
    return monday + timedelta(days=5 if unit == "weekend" else 0), monday + timedelta(days=6)


def _months(year: int, month: int, count: int) -> tuple[date, date]:
    first, after = (date(year + (one - 1) // 12, (one - 1) % 12 + 1, 1) for one in (month, month + count))
    return first, after - timedelta(days=1)
