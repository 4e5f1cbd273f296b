"""Sorts facts into clauses, such as "weekdays at 9" and "Saturday at 11", and makes parts of those."""

import re
from datetime import timedelta
from itertools import pairwise

from core.lib.errors import Refused
from core.schedules.days import WEEK, Days
from core.schedules.language import clocks
from core.schedules.language.choosing_days import days_of
from core.schedules.language.choosing_times import times_of, without
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import (
    Clock,
    Count,
    DayFact,
    DayPart,
    Every,
    Except,
    Fact,
    Interval,
    Joint,
    Months,
    On,
    Once,
    Past,
    Period,
    Places,
    Setting,
    TimeFact,
    Weekdays,
    Window,
    has,
    only,
    quoted,
    split,
)
from core.schedules.language.patterns import DATE, MONTH, UNIT, WEEKDAY, YEAR
from core.schedules.rule import Part
from core.schedules.times import At, Times

APART = "Give each its own days and times, with a semicolon between."


def parts_of(facts: list[Fact], setting: Setting) -> list[Part]:
    sentences = split(facts, ";")
    if len(sentences) > 1 and not all(only(TimeFact, sentence) for sentence in sentences):
        raise NotUnderstood("Each side of a semicolon needs its own times.")
    return [part for sentence in sentences for part in _sentence(sentence, setting)]


def _sentence(facts: list[Fact], setting: Setting) -> list[Part]:
    facts, left_out = _exceptions(facts)
    skip = tuple(
        days
        for group in split([fact for fact in left_out if not isinstance(fact, TimeFact)], "and", ",")
        for days in days_of(group, setting, yearly=True, exception=True)
    )
    clauses = _clauses(facts)
    _check_reach(clauses)
    if len(clauses) == 1:
        _note_repeats(facts, setting)
    parts: list[Part] = []
    interval: list[Interval] = []
    for clause in clauses:
        interval = only(Interval, clause) or interval
        if only(Window, clause) and not only(Interval, clause):
            clause = [*interval, *clause]  # Hourly from 9 to 5 on weekdays, and 10 to 2 on Saturday.
        for times in _times(clause, setting):
            for kept in without(times, [*only(TimeFact, left_out)]):
                parts += [_part(days, kept, skip, clause) for days in _days(clause, setting)]
    return parts


def _exceptions(facts: list[Fact]) -> tuple[list[Fact], list[Fact]]:
    """An exception is about days or about hours, and lasts while the facts are of that kind."""
    kept: list[Fact] = []
    left_out: list[Fact] = []
    kind: type | None = None
    for place, fact in enumerate(facts):
        if isinstance(fact, Except):
            first = next((one for one in facts[place + 1 :] if not isinstance(one, Every)), None)
            if not isinstance(first, DayFact | TimeFact):
                raise NotUnderstood("“except” needs days or hours after it.")
            kind = DayFact if isinstance(first, DayFact) else TimeFact
            left_out.append(Joint(words="and"))
        elif kind and isinstance(fact, kind | Joint | Every):
            left_out.append(fact)
        else:
            if kind and isinstance(fact, DayFact | TimeFact):
                same = DayFact if isinstance(fact, DayFact) else TimeFact
                if only(same, kept) or (same is DayFact and not isinstance(left_out[-1], Joint)):
                    raise NotUnderstood(f"It is not clear whether {quoted([fact])} is left out too. {APART}")
            kind = None
            kept.append(fact)
    return kept, left_out


def _whole(facts: list[Fact]) -> bool:
    return bool(only(DayFact, facts) and only(TimeFact, facts))


def _clauses(facts: list[Fact]) -> list[list[Fact]]:
    """Cuts at a joint that has days and times on both sides, and that is not inside a list."""
    for place, fact in enumerate(facts):
        before, after = facts[:place], facts[place + 1 :]
        if not (isinstance(fact, Joint) and _whole(before) and _whole(after)):
            continue
        told = [[one for one in side if isinstance(one, DayFact | TimeFact)] for side in (before, after)]
        if isinstance(told[0][-1], DayFact) == isinstance(told[1][0], DayFact):
            if not _whole(split(after, "and", ",")[0]):
                continue
            if not _whole(split(before, "and", ",")[-1]) and not isinstance(after[0], Every):
                raise NotUnderstood(f"It is not clear what {quoted(told[0][-1:])} goes with. {APART}")
        return [before, *_clauses(after)]
    return [facts]


def _check_reach(groups: list[list[Fact]]) -> None:
    """In "every other week on Monday at 9 and Friday at 5", is it every Friday?"""

    def narrowing(group: list[Fact]) -> list[Fact]:
        periods = [one for one in only(Period, group) if one.every > 1 or one.unit in ("quarter", "year")]
        spans = [one for one in only(On, group) if has(group, Weekdays, Places) or one.last]
        return [*periods, *spans, *only(Months, group)]

    narrow = [fact for group in groups for fact in narrowing(group)]
    for group in groups:
        own = only(On, group) or any(
            one.words.startswith(("every", "daily", "of")) for one in only(Every, group)
        )
        if narrow and not narrowing(group) and not own:
            raise NotUnderstood(f"It is not clear whether {quoted(narrow)} holds for all of it. {APART}")


def _times(clause: list[Fact], setting: Setting) -> list[Times]:
    for before, fact in pairwise([Fact(), *clause]):
        in_list = isinstance(before, Joint) and len(only(Clock, clause)) > 1
        dated = has(clause, Places, Months, Interval)
        monthly = any(one.unit not in ("day", "week") for one in only(Period, clause))
        alone = len(clause) == 1 or dated or monthly
        if isinstance(fact, Clock) and fact.naked and alone and not in_list:
            raise NotUnderstood(f"It is not clear what {quoted([fact])} is. Write “at”, or “on the”.")
    return times_of([fact for fact in clause if isinstance(fact, TimeFact | Joint | Count)], setting)


def _days(clause: list[Fact], setting: Setting) -> list[Days]:
    groups = [
        group
        for group in split([fact for fact in clause if not isinstance(fact, TimeFact)], "and")
        if only(DayFact, group)
    ]
    if not all(has(group, Weekdays, Places, On) for group in groups):
        if len(groups) > 1 and any(only(Period, group) for group in groups[1:]):
            raise NotUnderstood(f"{quoted(only(DayFact, clause))} do not go together. {APART}")
        groups = [clause]
    _check_reach(groups)
    ons, periods = only(On, clause), only(Period, clause)
    _check_days(clause)
    _check_commas(clause)
    if any(period.unit in ("quarter", "year") for period in periods) or (len(ons) > 1 and periods):
        yearly = not all(period.unit == "day" for period in periods)
    else:  # Every 1 March, but not every hour on 1 March.
        yearly = any(isinstance(a, Every) and a.words == "every" and b in ons for a, b in pairwise(clause))
    return [days for group in groups or [[]] for days in days_of(group, setting, yearly=yearly)]


def _check_days(clause: list[Fact]) -> None:
    ons = only(On, clause)
    years = [bool(re.search(YEAR, on.first)) for on in ons if re.fullmatch(DATE, on.first)]
    if years != sorted(years, reverse=True):
        raise Refused(f"It is not clear which of {quoted(ons)} the year is for. Give it with each.")
    long = [on for on in ons if re.fullmatch(f"(this|next) {UNIT}|({MONTH} )?{YEAR}", on.first)]
    stretches: list[Fact] = [*only(Months, clause), *long]
    if (
        stretches
        and not any(isinstance(one, Period | Weekdays | Places | Interval | Past) for one in clause)
        and len(long) == len(ons)
    ):
        raise Refused(f"{quoted(stretches)} does not say which day. Add “every day”, or name one.")


def _are_dates(fact: Fact) -> bool:
    return isinstance(fact, Places) and all(nth.among == WEEK for nth in fact.nth)


def _check_commas(clause: list[Fact]) -> None:
    """Is "Monday, the 1st and 15th" every Monday too, or only those that fall on these dates?"""
    told = [fact for fact in clause if isinstance(fact, Weekdays | Places | Joint)]
    for one, joint, other in zip(told, told[1:], told[2:], strict=False):
        if joint.words == "," and has([one, other], Weekdays) and any(map(_are_dates, [one, other])):
            raise NotUnderstood(
                f"It is not clear whether {quoted([other])} adds to {quoted([one])}. "
                "If it does, write “and” for the comma. If both must hold, leave the comma out."
            )


def _note_repeats(clause: list[Fact], setting: Setting) -> None:
    if has(clause, Every, Once, Past):
        return
    days = only(DayFact, clause)
    if not days:
        setting.notes.append(
            "No day was given, so it is every day. For one run, write “today” or “tomorrow”."
        )
    elif len(days) == 1 and re.fullmatch(WEEKDAY, days[0].words):
        setting.notes.append(f"For one run, write “this {days[0].words.title()}”.")
    elif any(map(_are_dates, days)) and all(isinstance(one, Places | Weekdays) for one in days):
        setting.notes.append("For one run, name the month.")


def _part(days: Days, times: Times, skip: tuple[Days, ...], clause: list[Fact]) -> Part:
    """The small hours of a night belong to the next day."""
    late = any(part.name in ("night", "evening") for part in only(DayPart, clause))
    midnight = any(on.first == "today" for on in only(On, clause)) and times == At(at=(0,))
    if isinstance(times, At) and (late or midnight) and min(times.at) < clocks.NOON // 2:
        if days.dates and days == Days(dates=days.dates) and max(times.at) < clocks.NOON // 2:
            days = Days(dates=(days.dates[0] + timedelta(days=1), days.dates[1] + timedelta(days=1)))
        elif skip or days.weekdays or days.nth or days.dates:
            raise Refused("A night has two dates. Name the day on which that time falls, without “night”.")
    return Part(days=days, times=times, skip=skip)
