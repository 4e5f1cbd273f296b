"""Makes the times of a schedule from the facts about times."""

from datetime import datetime
from itertools import groupby, pairwise

from core.lib.errors import Refused
from core.schedules.clock import DAY
from core.schedules.language import clocks, describing
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import (
    Clock,
    Count,
    DayPart,
    Fact,
    Interval,
    Past,
    Setting,
    TimeFact,
    Window,
    has,
    only,
    quoted,
    split,
)
from core.schedules.times import At, Pulse, Steps, Times

USUAL = {"": 9 * 60, "morning": 9 * 60, "afternoon": 15 * 60, "evening": 18 * 60, "night": 22 * 60}


def times_of(facts: list[Fact], setting: Setting) -> list[Times]:
    if len({fact.minutes for fact in only(Interval, facts)}) > 1:
        groups = split(facts, "and", ",")
        if any(len(only(Interval, group)) != 1 or not only(Window, group) for group in groups):
            raise NotUnderstood(f"{quoted(only(Interval, facts))} each need their own days or hours.")
        return [times for group in groups for times in _repeated(group, setting)]
    if has(facts, Interval, Past):
        return _repeated(facts, setting)
    if windows := only(Window, facts):
        raise Refused(f"{quoted(windows)} does not say how often. Add “every hour”, or the like.")
    return [At(at=tuple(sorted(set(_listed(facts, setting)))))]


def without(times: Times, facts: list[Fact]) -> list[Times]:
    """What is left of the times. A range that is left out includes its start, and not its end."""
    if not facts:
        return [times]
    if not isinstance(times, Steps) or has(facts, DayPart, Interval, Past):
        raise NotUnderstood(f"{quoted(facts)} cannot be left out of this. Name the hours in which it runs.")
    gone = set(clocks.in_order(only(Clock, facts)))
    for first, last in map(clocks.window, only(Window, facts)):
        gone |= {minute % DAY for minute in range(first, last)}
    if not gone & {minute % DAY for minute in times.minutes}:
        raise Refused(f"{quoted(facts)} leaves nothing out. If it is in the afternoon, add pm.")
    runs = [list(run) for left_out, run in groupby(times.minutes, lambda m: m % DAY in gone) if not left_out]
    if any(run[0] >= DAY for run in runs):
        raise NotUnderstood(f"{quoted(facts)} cannot be left out of hours that pass midnight.")
    return [Steps(step=times.step, first=run[0], last=run[-1]) for run in runs]


def _listed(facts: list[Fact], setting: Setting) -> list[int]:
    parts = [part.name for part in only(DayPart, facts)]
    if not only(Clock, facts):
        minutes = [USUAL[part] for part in parts or [""]]
        setting.notes.append(
            f"No time was given, so it is {describing.listed(map(describing.clock, minutes))}."
        )
        return minutes
    found = []
    for group in split(facts, "and", ","):
        here, own = only(Clock, group), [part.name for part in only(DayPart, group)]
        if len(here) > 1 and not all(clock.half or ":" in clock.words for clock in here):
            raise NotUnderstood(f"{quoted(here)} need “and” or a comma between them, if both are times.")
        if len(set(own)) > 1 or (len(parts) > 1 and bool(own) != bool(here)):
            raise NotUnderstood(f"It is not clear which time goes with {quoted(only(DayPart, facts))}.")
        for clock in here:
            part = own or (parts if clock.open else [])
            found.append(clocks.in_part(clock, part[0]) if part else clock)
    minutes = clocks.in_order(found)
    for clock, minute in zip(found, minutes, strict=True):
        _note_small_hours(clock, minute, setting)
    return minutes


def _note_small_hours(clock: Clock, minute: int, setting: Setting) -> None:
    if clock.open and minute < clocks.NOON // 2:
        setting.notes.append(f"{describing.clock(minute)} is in the night. For the afternoon, add pm.")


def _repeated(facts: list[Fact], setting: Setting) -> list[Times]:
    step = next((fact.minutes for fact in only(Interval, facts)), 60)
    past = {minute for fact in only(Past, facts) for minute in fact.minutes}
    times = only(Clock, facts)
    if step == 60 and all(
        clock.words.isdigit() and clock.hour in range(0, 60, 5) and not clock.minute for clock in times
    ):
        past |= {clock.hour for clock in times}  # Hourly at 15.
    elif times:
        listed = sorted(clocks.in_order(times))
        if (
            listed == list(range(listed[0] % step, DAY, step))
            and DAY % step == 0
            and len(only(TimeFact, facts)) == len(times) + 1
        ):
            return [At(at=tuple(listed))]  # Every 12 hours, at 8 and 20.
        raise NotUnderstood(f"{quoted(only(Interval, facts) + times)} do not go together. Try “from … to …”.")
    if parts := only(DayPart, facts):
        raise Refused(f"{quoted(parts)} does not say which hours. Write “from 9 to 12”, or the like.")
    if len(past) > 1 and step < 60:
        if {b - a for a, b in pairwise(sorted(past))} != {step} and not only(Count, facts):
            raise Refused(f"Those minutes are not {step} apart.")
        step = 60
    if windows := only(Window, facts):
        return _in_windows(windows, step, sorted(past), setting)
    start = (setting.start or setting.now).astimezone(setting.zone).replace(second=0, microsecond=0)
    if 60 % step and (step % 60 or DAY % step or step == DAY):
        return [Pulse(pulse=step, anchor=_fixed(start.replace(minute=one))) for one in past or [start.minute]]
    first = start.hour * 60 + start.minute if setting.start else 0
    return [Steps(step=step, first=(first // 60 * 60 + one) % step) for one in sorted(past) or [first % 60]]


def _in_windows(windows: list[Window], step: int, past: list[int], setting: Setting) -> list[Times]:
    found: list[Times] = []
    last = 0
    for window in windows:
        first, last = clocks.window(window, last)
        if window.last.open:
            _note_small_hours(window.first, first, setting)
        if step > last - first:
            raise Refused(f"The interval is longer than {quoted([window])}.")
        for start in [first + (minute - first) % min(step, 60) for minute in past] or [first]:
            if start > last or start >= DAY:
                raise Refused(f"Those minutes do not fit {quoted([window])}.")
            found.append(Steps(step=step, first=start, last=last))
    return found


def _fixed(moment: datetime) -> datetime:
    return datetime.fromisoformat(moment.isoformat())
