"""When a schedule starts and ends."""

import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import pairwise

from core.lib.errors import Refused
from core.schedules import clock
from core.schedules.language import clocks, dates, describing
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import (
    Bound,
    Clock,
    DayFact,
    Every,
    Fact,
    Interval,
    Joint,
    Lasting,
    On,
    Places,
    Setting,
    Weekdays,
    Window,
    only,
    quoted,
)
from core.schedules.language.patterns import DATE, MONTH, WEEKDAY, YEAR

# A start with no year that was this recent is not next year's.
RECENT = timedelta(days=60)
SECOND = timedelta(seconds=1)


def settled(facts: list[Fact]) -> list[Fact]:
    """Gives each time to the bound or to the schedule that it is about."""
    found: list[Fact] = []
    repeats, others = bool(only(Interval, facts)), len(only(Clock, facts)) > 1
    timeless = not repeats and not only(Clock, facts)
    daily = any(not isinstance(fact, On) for fact in only(DayFact, facts))
    for place, fact in enumerate(facts):
        before = found[-1] if found else None
        listed = [type(one) for one in facts[place + 1 : place + 3]] == [Joint, Clock]
        if isinstance(fact, Clock) and isinstance(before, Bound) and not before.clock:
            if repeats or (others and not listed):
                found[-1] = replace(before, clock=fact)
                continue
        elif isinstance(fact, Bound) and fact.clock and fact.word in ("from", "starting") and timeless:
            # Every 2 days, starting at 9.
            found += [replace(fact, clock=None), fact.clock] if fact.day else [fact.clock]
            continue
        found.append(fact)
    _check(found, daily)
    hours = [one for one in only(Bound, found) if not one.day and (daily or one.word in ("after", "before"))]
    if not hours:
        return found
    return [fact for fact in found if not any(fact is one for one in hours)] + [_window(hours)]


def _check(facts: list[Fact], daily: bool) -> None:
    for before, fact in pairwise([Fact(), *facts]):
        if isinstance(fact, Bound):
            # The Friday before Christmas is a day, and not an end.
            one_day = isinstance(before, Places) or (isinstance(before, Weekdays) and not only(Every, facts))
            if fact.word in ("before", "after") and one_day:
                raise NotUnderstood(f"It is not clear how {quoted([before, fact])} go together.")
            if not fact.day and not only(Interval, facts):
                raise NotUnderstood(f"{quoted([fact])} needs an interval, such as “every hour”, or a date.")
        elif isinstance(fact, Lasting) and dates.is_short(fact.length) and (daily or only(Window, facts)):
            raise NotUnderstood(f"It is not clear whether {quoted([fact])} is each day. Write “from … to …”.")


def _window(hours: list[Bound]) -> Window:
    first, last = _one(hours, start=True), _one(hours, start=False)
    end = last.clock if last and last.clock else Clock(23, 59, exact=True)
    if last and end.open and not first:
        raise Refused(f"“{end.words}” is ambiguous here. Add am or pm.")
    if last and last.word == "before":
        end = replace(end, minute=end.minute - 1)
    start = first.clock if first and first.clock else Clock(0, exact=True)
    return Window(start, end, words=" ".join(one.words for one in hours))


def start_of(facts: list[Fact], setting: Setting) -> datetime | None:
    if not (bound := _one(only(Bound, facts), start=True)):
        return None
    if bound.day == "now" or dates.is_short(bound.day):
        return _shown(dates.later(bound.day, setting.now, setting).replace(second=0), setting)
    dated = re.fullmatch(DATE, bound.day)
    first, last = dates.span(bound.day or "today", setting, setting.today - RECENT if dated else None)
    if bound.clock:
        start = clock.moment(first, clocks.minute(bound.clock), setting.zone)
        if not bound.day and start < setting.now:
            setting.notes.append(f"{start:%H:%M} has passed today, so it starts at once.")
        return start + SECOND if bound.word == "after" else start
    return clock.moment(last + timedelta(days=1) if bound.word == "after" else first, 0, setting.zone)


def end_of(facts: list[Fact], setting: Setting) -> datetime | None:
    bound, lasting, start = _one(only(Bound, facts), start=False), only(Lasting, facts), setting.start
    if len(lasting) + bool(bound) > 1:
        raise Refused(f"{quoted([*lasting, *filter(None, [bound])])} both say when it ends.")
    if lasting:
        end = _shown(dates.later(lasting[0].length, start or setting.now, setting), setting)
        return end - SECOND if start and start > setting.now else end
    if not bound:
        return None
    opening = _one(only(Bound, facts), start=True)
    if opening and opening.word == "from" and all(re.fullmatch(WEEKDAY, one.day) for one in (opening, bound)):
        raise NotUnderstood(f"It is not clear whether {quoted([opening, bound])} is for one week or for all.")
    end = _end(
        bound, setting, max(setting.today, start.astimezone(setting.zone).date()) if start else setting.today
    )
    if end <= setting.now:
        raise Refused(f"The end, {describing.moment(end)}, is in the past.")
    if start and end < start:
        raise Refused("It ends before it starts.")
    return end


def _end(bound: Bound, setting: Setting, since: date) -> datetime:
    if dates.is_short(bound.day):
        return _shown(dates.later(bound.day, setting.now, setting), setting)
    first, last = dates.span(bound.day, setting, since) if bound.day else (since, since)
    if not bound.clock:
        if bound.word == "until" and first != last and re.match(f"{MONTH}|{YEAR}|next", bound.day):
            raise Refused(
                f"{quoted([bound])} is ambiguous. Write “through {bound.day}” or “before {bound.day}”."
            )
        return (
            clock.moment(first if bound.word == "before" else last + timedelta(days=1), 0, setting.zone)
            - SECOND
        )
    minute = clocks.minute(bound.clock, is_end=True) or clock.DAY  # Until midnight is to the day's end.
    # With no day, it is the next time that the clock shows it.
    ahead = [0] if bound.day else [0, clocks.NOON, clock.DAY] if bound.clock.open else [0, clock.DAY]
    ends = [
        clock.moment(
            last + timedelta(days=(minute + more) // clock.DAY), (minute + more) % clock.DAY, setting.zone
        )
        for more in ahead
    ]
    end = next((end for end in ends if end > max(setting.now, setting.start or setting.now)), ends[0])
    return end - SECOND if bound.word == "before" else end


def _one(bounds: list[Bound], *, start: bool) -> Bound | None:
    found = [bound for bound in bounds if bound.is_start == start]
    if len(found) > 1:
        raise NotUnderstood(f"{quoted(found)} both say when it {'starts' if start else 'ends'}.")
    return found[0] if found else None


def _shown(moment: datetime, setting: Setting) -> datetime:
    return clock.shown(int(moment.timestamp()), setting.zone)
