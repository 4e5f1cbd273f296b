"""Makes a rule from the facts of a phrase, and refuses one that is at odds with itself or the calendar."""

from collections import Counter
from datetime import date, datetime, timedelta
from itertools import islice

from core.lib.errors import Refused
from core.schedules import clock
from core.schedules.days import MONTHS_IN
from core.schedules.language import bounds, dates, describing
from core.schedules.language.clauses import parts_of
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import (
    Bound,
    Count,
    DayFact,
    Every,
    Except,
    Fact,
    Lasting,
    Note,
    On,
    Once,
    Setting,
    TimeFact,
    has,
    only,
    quoted,
)
from core.schedules.rule import Part, Rule
from core.schedules.times import At

MAX_PARTS = 24
MAX_COUNT = 1000

NAMED = {
    "hour": "every hour at :00 and :30",
    "day": "every day at 9am and 5pm",
    "week": "every Monday and Thursday at 9am",
    "month": "on the 1st and 15th at 9am",
    "year": "every January 1 and July 1 at 9am",
}


def build(facts: list[Fact], cron: str, setting: Setting) -> Rule:
    facts = bounds.settled(facts)
    setting.notes += [note.text for note in only(Note, facts)]
    setting.start = bounds.start_of(facts, setting)
    said = [fact for fact in facts if isinstance(fact, DayFact | TimeFact | Except)]
    rule = Rule(zone=setting.zone.key, cron=cron)
    if cron and said:
        raise NotUnderstood(f"{quoted(said)} cannot follow a cron expression. A zone, a start or an end can.")
    if delay := _delay(facts, setting):
        rule = rule.model_copy(update={"once": (delay,)})
    elif not cron:
        if not said:
            raise NotUnderstood("This does not say when to run. Write it like “every weekday at 9am”.")
        parts = parts_of([fact for fact in facts if not isinstance(fact, Bound | Lasting | Note)], setting)
        rule = _with(rule, list(dict.fromkeys(parts)), setting)
    for count in only(Count, facts):
        if count.unit:
            _check_count(rule, count, setting)
    if not next(rule.after(setting.now), None):
        raise Refused(_never(rule, setting))
    starts = setting.start if setting.start and setting.start > setting.now else None
    notes = tuple(dict.fromkeys(setting.notes))
    rule = rule.model_copy(update={"starts": starts, "ends": bounds.end_of(facts, setting), "notes": notes})
    if not next(rule.after(setting.now), None):
        raise Refused(
            f"This never fires: no time falls between its start and its end. It reads as: {rule.describe()}"
        )
    return _limited(rule, facts, setting)


def _delay(facts: list[Fact], setting: Setting) -> datetime | None:
    """In 30 minutes. In 2 days, with no time, is at this time of day."""
    told = [fact for fact in facts if isinstance(fact, DayFact | TimeFact | Except | Every)]
    for on in only(On, facts):
        if dates.is_short(on.first) or (told == [on] and dates.is_length(on.first)):
            if told != [on]:
                raise NotUnderstood(f"{quoted(told)} do not go together. For a start, write “starting in”.")
            return clock.shown(int(dates.later(on.first, setting.now, setting).timestamp()), setting.zone)
    return None


def _with(rule: Rule, parts: list[Part], setting: Setting) -> Rule:
    if len(parts) > MAX_PARTS:
        raise Refused(f"This has more than {MAX_PARTS} parts. Make it simpler.")
    if not parts:
        raise Refused("This never fires: all of its times are left out.")
    once, repeating = set(), []
    for part in parts:
        days = list(islice(part.days.since(*part.days.dates), 2)) if part.days.dates else []
        if len(days) == 1 and isinstance(part.times, At) and part.days.every == 1 and not part.skip:
            once |= {clock.moment(days[0], minute, setting.zone) for minute in part.times.at}
        else:
            repeating.append(_anchored(part, rule, setting))
    if past := sorted(moment for moment in once if moment <= setting.now):
        raise Refused(f"{describing.moment(past[0])} is in the past ({describing.zone_name(rule.zone)}).")
    # One part that never fires is a mistake, though the others do.
    for alone in (rule.model_copy(update={"parts": (part,)}) for part in repeating):
        if not next(alone.after(setting.now), None):
            raise Refused(_never(alone, setting))
    return rule.model_copy(update={"parts": tuple(repeating), "once": tuple(sorted(once))})


def _anchored(part: Part, rule: Rule, setting: Setting) -> Part:
    """Every other week counts from the first time that fits, so that it is never put off."""
    if part.days.every == 1:
        return part
    each = Part(days=part.days.model_copy(update={"every": 1, "anchor": None}), times=part.times)
    since = setting.start - timedelta(seconds=1) if setting.start else setting.now
    first = next(rule.model_copy(update={"parts": (each,)}).after(since), since).date()
    if part.days.unit == "week":
        first -= timedelta(days=first.weekday())
    return part.model_copy(update={"days": part.days.model_copy(update={"anchor": first})})


def _never(rule: Rule, setting: Setting) -> str:
    ends = [part.days.dates[1] for part in rule.parts if part.days.dates]
    if rule.once or (ends and max(ends) <= setting.today):
        return f"This is in the past: {rule.describe()}."
    return f"This never fires, since no day fits all of it: {rule.describe()}."


def _check_count(rule: Rule, count: Count, setting: Setting) -> None:
    """Twice a month must come with two days."""

    def period(moment: datetime) -> tuple[int, int] | tuple[date, int]:
        if months := MONTHS_IN.get(count.unit):
            return moment.year, (moment.month - 1) // months
        day = moment.date() - timedelta(days=moment.weekday() if count.unit == "week" else 0)
        return day, moment.hour if count.unit == "hour" else 0

    if not 0 < count.times <= 100:
        raise Refused(f"{quoted([count])} is out of range: the number can be 1 to 100.")
    slots = Counter(map(period, islice(rule.after(setting.now), 8 * count.times + 8)))
    usual = Counter(slots.values()).most_common(1)
    if usual and usual[0][0] != count.times:
        what = ("time" if count.unit in ("day", "hour") else "day") + "s" * (count.times > 1)
        like = NAMED.get(count.unit, NAMED["year"])
        raise Refused(f"{quoted([count])} needs {count.times} {what} to be named. Write it like “{like}”.")


def _limited(rule: Rule, facts: list[Fact], setting: Setting) -> Rule:
    """Once, or five times in all."""
    counts = [count for count in only(Count, facts) if not count.unit]
    if only(Once, facts):
        if counts or has(facts, Every) or len(rule.once) > 1:
            raise NotUnderstood("It is not clear whether this runs once or repeats.")
        return Rule(zone=rule.zone, once=(next(rule.after(setting.now)),), notes=rule.notes)
    if not counts:
        return rule
    if len(counts) > 1 or not 0 < counts[0].times <= MAX_COUNT:
        raise Refused(f"{quoted(counts)} is out of range: give one number, from 1 to {MAX_COUNT}.")
    if counts[0].words == f"{counts[0].times} times" and only(TimeFact, facts[facts.index(counts[0]) :]):
        raise NotUnderstood(f"It is not clear whether {quoted(counts)} is in all, or each day.")
    slots = list(islice(rule.after(setting.now), counts[0].times))
    if len(slots) < counts[0].times:
        raise Refused(f"It ends before it has run {counts[0].times} times.")
    return rule.model_copy(update={"ends": slots[-1]})
