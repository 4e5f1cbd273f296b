"""Reads times of day, and settles which half of the day is meant."""

import re
from dataclasses import replace

from core.lib.errors import Refused
from core.schedules.clock import DAY
from core.schedules.language.facts import Clock, Window

NOON = DAY // 2
FRACTIONS = {"half": 30, "quarter": 15}


def read(words: str) -> Clock:
    """A `TIME`. Its hour is checked later, since "hourly at 30" is about minutes."""
    shift, rest = 0, words
    if offset := re.fullmatch(r"(\w+)(?: minute)? (past|after|to|before) (.+)", words):
        shift, rest = FRACTIONS.get(offset[1]) or int(offset[1]), offset[3]
        shift *= 1 if offset[2] in ("past", "after") else -1
    if rest in ("noon", "midnight"):
        return Clock(12, shift, "pm" if rest == "noon" else "am", words=words)
    digits = re.match(r"(\d\d?)[:.]?(\d\d)?(?!\d)", rest)
    assert digits
    hour, minute, half = int(digits[1]), int(digits[2] or 0), rest[-2:] if rest[-2:] in ("am", "pm") else ""
    if minute > 59 or abs(shift) > 59 or (shift and minute):
        raise Refused(f"“{words}” is not a time: minutes go from 0 to 59.")
    exact = not 0 < hour <= 12 or rest.startswith("0") or (rest.isdigit() and len(rest) == 4)
    return Clock(hour, minute + shift, half, exact, words=words)


def minute(clock: Clock, *, is_end: bool = False) -> int:
    """From midnight. An hour with neither am nor pm is on the 24-hour clock."""
    hour = clock.hour
    if is_end and (hour, clock.minute) == (24, 0):
        return 0
    if hour > 23:
        raise Refused(f"“{clock.words}” is not a time: hours go from 0 to 23.")
    if (hour > 12 and clock.half == "am") or (hour == 0 and clock.half == "pm"):
        raise Refused(f"“{clock.words}” is not a time: with am or pm, hours go from 1 to 12.")
    if clock.half:
        hour = hour % 12 + 12 * (clock.half == "pm")
    return (hour * 60 + clock.minute) % DAY


def in_part(clock: Clock, part: str) -> Clock:
    """Seven in the evening."""
    small = (
        clock.hour % 12 < 6 if part == "night" else part == "morning" or (part, clock.hour) == ("evening", 12)
    )
    half = "am" if small else "pm"
    if clock.open or (not clock.half and 0 < clock.hour < 12 and part != "night"):
        return replace(clock, half=half)
    if part != "night" and minute(clock) % NOON and (minute(clock) < NOON) != small:
        raise Refused(f"“{clock.words}” is not in the {part}.")
    return clock


def in_order(clocks: list[Clock]) -> list[int]:
    """People list times in the order of the day: "9, 12 and 3", "2 and 4pm"."""
    found: list[int] = []
    twelve_hours = not any(clock.hour > 12 for clock in clocks)
    for place, clock in enumerate(clocks):
        value = minute(clock)
        following = next((other for other in clocks[place:] if not other.open), None)
        if clock.open and twelve_hours and clock.hour != 12:
            if following and following.half == "pm" and value + NOON < minute(following):
                if clock.hour > 6:
                    raise _which(clock)
                value += NOON
            elif found and value <= found[-1]:
                if clock.hour > 7 and found[-1] < NOON:
                    raise _which(clock)
                value += NOON
        found.append(value)
    return found


def window(hours: Window, after: int = 0) -> tuple[int, int]:
    """The first and the last minute, which may be on the next day. `after` is where the one before ended."""
    start, end = hours.first, hours.last
    first, last = minute(start), minute(end, is_end=True)
    if start.open and end.half:
        first = max(first % NOON, first % NOON + NOON, key=lambda one: (one - last) % DAY)
    elif start.open and first < after < first + NOON + 1 <= DAY:
        first += NOON
    if end.open and start.hour <= 12:
        last = max(last % NOON, last % NOON + NOON, key=lambda one: (first - one) % DAY)
    return first, first + ((last - first) % DAY or DAY - 1)


def _which(clock: Clock) -> Refused:
    return Refused(f"“{clock.words}” is ambiguous here. Add am or pm.")
