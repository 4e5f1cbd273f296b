"""The terms that say on which days."""

import re
from collections.abc import Iterator
from typing import Any

from core.lib.errors import Refused
from core.schedules.days import WEEK, WEEKEND, WORKDAYS, Nth
from core.schedules.language.facts import Count, DayPart, Every, Fact, Months, On, Period, Places, Weekdays
from core.schedules.language.patterns import (
    AND,
    DATE,
    DAY_PART,
    END,
    MONTH,
    MONTH_DAY,
    NEAR,
    NUMBER,
    ORDINAL,
    TO,
    UNIT,
    WEEKDAY,
    YEAR,
    several,
)
from core.schedules.language.scanning import Term
from core.schedules.language.words import DAYS, MONTHS

Match = re.Match[str]

ADVERBS: dict[str, Any] = {
    "daily": "day",
    "weekly": "week",
    "monthly": "month",
    "quarterly": "quarter",
    "yearly": "year",
}
KINDS: dict[str, tuple[int, ...]] = {
    "day": WEEK,
    "weekday": WORKDAYS,
    "weekend": WEEKEND,
    "weekend day": WEEKEND,
}
MAX_EVERY = {"day": 3660, "week": 520, "month": 120, "quarter": 40, "year": 10}

_NAMED = f"(?:{WEEKDAY}s?(?: {TO} {WEEKDAY}s?)?|between {WEEKDAY} and {WEEKDAY}|weekdays?|weekend(?:s| day)?)"
_NOT_DATED = f"{_NAMED}{END}(?!(?: ,)? (?:{MONTH} {MONTH_DAY}|{MONTH_DAY} (?:of )?{MONTH}))"
WEEKDAYS = f"{_NOT_DATED}(?: (?:{AND} (?:on )?)?{_NOT_DATED})*"
_MONTHS = several(
    f"(?:{MONTH}(?: {TO} {MONTH})?|between {MONTH} and {MONTH})(?! {MONTH_DAY})", f"{AND}(?: in)?"
)
_PLACE = f"(?:{ORDINAL} last|{ORDINAL}(?: {TO} (?:the )?{ORDINAL})?|last)"
_KIND = f"(?:weekdays?|weekend day|day|{several(WEEKDAY + 's?', 'and')})"
_PLACES = several(f"(?:the )?{_PLACE}(?: {_KIND})?", f"{AND}(?: on)?")
_NUMBERS = several(f"{NUMBER}(?: {TO} {NUMBER})?")
_DAY_LIST = f"{MONTH_DAY}(?: {AND} (?:the )?{MONTH_DAY})+"


def _ranges(words: str, names: list[str]) -> set[int]:
    name = f"({'|'.join(names)})s?"
    words = re.sub(r"between (\w+) and", r"\1 to", words)
    found: set[int] = set()
    for first, last in re.findall(f"{name}(?: {TO} {name})?", words):
        start, end = names.index(first), names.index(last or first)
        found |= {(start + step) % len(names) for step in range((end - start) % len(names) + 1)}
    return found


def weekdays(match: Match) -> Iterator[Fact]:
    days = _ranges(match[0], DAYS).union(*(KINDS[kind] for kind in re.findall("weekday|weekend", match[0])))
    yield Weekdays(tuple(sorted(days)))
    if re.search(rf"(day|end)s{END}", match[0]):
        yield Every()


def months(match: Match) -> Iterator[Fact]:
    yield Months(tuple(sorted(month + 1 for month in _ranges(match[0], MONTHS))))


def period(match: Match) -> Iterator[Fact]:
    """Every other Friday, every 3 weeks."""
    number = re.match(r"\d+", match["every"] or "1")
    every, named = int(number[0]) if number else 2, match["unit"] not in MAX_EVERY
    unit: Any = "week" if named else match["unit"]
    if not 0 < every <= MAX_EVERY[unit]:
        raise Refused(f"“{match[0]}” is out of range: the number can be 1 to {MAX_EVERY[unit]}.")
    yield Every()
    yield Period(unit, every)
    if named:
        yield from weekdays(match)


def times_a_period(match: Match) -> Iterator[Fact]:
    unit: Any = ADVERBS.get(match["unit"], match["unit"])
    yield from (Every(), Period(unit), Count(int(match["times"] or 1), unit))


def counted_in(match: Match) -> Iterator[Fact]:
    unit: Any = match["unit"]
    yield from (Every(), Period(unit, of=True))


def places(match: Match) -> Iterator[Fact]:
    """The 1st and 15th, the 2nd and 4th Tuesday, the first Monday and the last day."""
    found: list[Nth] = []
    waiting: list[int] = []
    for place, kind in re.findall(rf"({_PLACE}|\d+(?: {TO} \d+)?)(?: ({_KIND}))?{END}", match[0]):
        numbers = [int(number) for number in re.findall(r"\d+", place)] or [1]
        if not 0 < numbers[0] <= numbers[-1] <= 366:
            raise Refused(f"“{place}” names no day.")
        these = [-numbers[0]] if place.endswith("last") else list(range(numbers[0], numbers[-1] + 1))
        if kind:
            kinds: list[tuple[int, ...]] = [(day,) for day in sorted(_ranges(kind, DAYS))] or [
                KINDS[kind.removesuffix("s")]
            ]
            if kinds == [WORKDAYS] and any(n > 10 for n in waiting):
                raise Refused(f"“{match[0]}” is ambiguous. Add “day” or “weekday” to each number.")
            found += [Nth(n=n) for n in waiting if n > 5 * len(kinds[0])]  # There is no 15th Friday.
            these += [n for n in waiting if n <= 5 * len(kinds[0])]
            found += [Nth(n=n, among=among) for among in kinds for n in these]
        waiting = [] if kind else waiting + these
    yield Places(tuple(dict.fromkeys([*found, *(Nth(n=n) for n in waiting)])))


def first_few(match: Match) -> Iterator[Fact]:
    sign, among = 1 if match["end"] == "1st" else -1, KINDS[match["kind"].removesuffix("s")]
    yield Places(tuple(Nth(n=sign * n, among=among) for n in range(1, int(match["count"]) + 1)))


def edge(match: Match) -> Iterator[Fact]:
    yield Places((Nth(n=-1 - int(match["before"] or 0) if match["edge"] == "end" else 1),))


def dates(match: Match) -> Iterator[Fact]:
    """The 1st and 15th of March."""
    month, year = re.findall(MONTH, match[0])[0], re.findall(f" {YEAR}", match[0])
    for number in re.findall(r"(?<!\d)\d\d?(?!\d)", match[0]):
        yield On(f"{number} {month}{''.join(year)}")


def days_of_a_month(match: Match) -> Iterator[Fact]:
    """March 1 to 15."""
    month, year = re.findall(MONTH, match[0])[0], "".join(re.findall(f" {YEAR}", match[0]))
    first, last = re.findall(r"\d+", match[0])[:2]
    yield On(f"{first} {month}{year}", f"{last} {month}{year}")


def stretch(match: Match) -> Iterator[Fact]:
    yield On(match["first"], match["last"])


TERMS: tuple[Term, ...] = (
    (rf"every (?:(?P<every>\d+|other|{ORDINAL}(?= {UNIT}(?! of| in| and))) )?(?P<unit>{UNIT})", period),
    (rf"(?:every )?(?P<every>other|\d+(?= {WEEKDAY}s)) (?P<unit>{UNIT}|(?!weekday){WEEKDAYS})", period),
    (f"(?P<unit>{'|'.join(ADVERBS)})", lambda m: [Every(), Period(ADVERBS[m["unit"]])]),
    (
        rf"(?:once|(?P<times>\d{{1,3}}) times) (?:(?:a|per|every|/) (?={UNIT}{END}))?"
        f"(?P<unit>{'|'.join(ADVERBS)}|{UNIT})",
        times_a_period,
    ),
    (f"(?:of (?:the |a |every )?|in (?:the|every) )(?P<unit>{UNIT})", counted_in),
    (f"every(?= {DAY_PART})", lambda m: [Every(), Period("day")]),
    (f"(?:from )?{WEEKDAY} {TO} {WEEKDAY}(?: {AND} {WEEKDAYS})?", weekdays),
    (WEEKDAYS, weekdays),
    (f"(?:from (?={MONTH} {TO})|(?:the )?month of )?{_MONTHS}", months),
    ("(odd|even)(?: numbered)? month", lambda m: [Months(tuple(range(1 + (m[1] == "even"), 13, 2)))]),
    (
        "(odd|even)(?: numbered)? (?:day|dates)",
        lambda m: [Places(tuple(Nth(n=n) for n in range(1 + (m[1] == "even"), 32, 2)))],
    ),
    (
        f"(?:on )?(?:the )?(?:{_DAY_LIST} (?:of )?{MONTH}(?! {AND} {MONTH})"
        f"|{MONTH} {_DAY_LIST}(?! (?:of )?{MONTH}))(?:(?: ,)? {YEAR})?",
        dates,
    ),
    (
        f"(?:from )?(?:the )?(?:{MONTH_DAY} {TO} (?:the )?{MONTH_DAY} (?:of )?{MONTH}"
        f"|{MONTH} {MONTH_DAY} {TO} {MONTH_DAY}(?! {MONTH}))(?:(?: ,)? {YEAR})?",
        days_of_a_month,
    ),
    (f"(?:from )?(?P<first>{DATE}) {TO} (?P<last>{DATE})", stretch),
    (f"between (?P<first>{DATE}) and (?P<last>{DATE})", stretch),
    (
        f"(?:on )?(?P<day>{DATE}(?! {AND} {MONTH}(?! {MONTH_DAY}){END}))|(?P<near>{NEAR})",
        lambda m: [On(m["day"] or m["near"])],
    ),
    (f"(?:in|of|during|throughout) (?P<day>(?:{MONTH} )?{YEAR})", lambda m: [On(m["day"])]),
    (f"tonight|this ({DAY_PART})", lambda m: [On("today"), DayPart(m[1] or "night")]),
    (f"(?:from (?=(?:the )?{ORDINAL} {TO}))?{_PLACES}", places),
    (f"(?:on (?:the |day )?|the |day ){_NUMBERS}", places),
    (r"(?:the )?(?P<end>1st|last) (?P<count>[1-9]\d?) (?P<kind>day|weekdays?)", first_few),
    (
        r"(?:at )?(?:(?P<before>\d\d?) day before (?=(?:the )?end))?"
        "(?:the )?(?P<edge>end|start|beginning)(?= of)",
        edge,
    ),
)
