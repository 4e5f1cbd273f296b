"""What a tick owes a briefing, as a pure function of the clock and the facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from core.schedules.models import Slot
from core.schedules.rule import Rule

FAILURES_TO_PAUSE = 3
# Missed times are counted this far, so that a tick is quick after any downtime.
MAX_COUNTED = 1000


@dataclass(frozen=True)
class Facts:
    rule: Rule
    next_at: datetime
    going: int | None = None  # a run of the briefing that has not ended
    queues: bool = False
    one_queued: bool = False
    one_checking: bool = False
    asks: bool = False  # that run has an open question for the person


class Verdict(NamedTuple):
    due_at: datetime
    outcome: Slot.Outcome
    detail: str = ""
    times: int = 1


class Plan(NamedTuple):
    verdicts: list[Verdict]
    next_at: datetime | None


def first_after(rule: Rule, moment: datetime) -> datetime | None:
    return next((found.astimezone(UTC) for found in rule.after(moment)), None)


def decide(facts: Facts, now: datetime) -> Plan:
    """Of all the times that have come, only the latest can make a run."""
    if facts.next_at > now:
        return Plan([], facts.next_at)
    later = between(facts.rule, facts.next_at, now, MAX_COUNTED + 1)
    if len(later) > MAX_COUNTED:
        latest, missed = _latest(facts.rule, now), f"More than {MAX_COUNTED:,} times were"
    else:
        latest = later[-1] if later else facts.next_at
        missed = "One time was" if len(later) == 1 else f"{len(later):,} times were"
    verdicts = [_verdict(facts, latest)]
    if later:
        detail = f"{missed} missed while the scheduler was not running."
        verdicts.insert(0, Verdict(facts.next_at, Slot.Outcome.MISSED, detail, min(len(later), MAX_COUNTED)))
    return Plan(verdicts, first_after(facts.rule, now))


def _verdict(facts: Facts, due_at: datetime) -> Verdict:
    if facts.one_queued:
        return Verdict(due_at, Slot.Outcome.SKIPPED, "An earlier time was still waiting for its turn.")
    if facts.one_checking:
        return Verdict(due_at, Slot.Outcome.SKIPPED, "An earlier check was still going.")
    if facts.going is None:
        return Verdict(due_at, Slot.Outcome.LAUNCHED)
    return behind(facts.going, due_at, queues=facts.queues, asks=facts.asks)


def behind(going: int, due_at: datetime, *, queues: bool, asks: bool = False) -> Verdict:
    if queues:
        return Verdict(due_at, Slot.Outcome.QUEUED, f"It starts when run {going} has ended.")
    doing = "waiting for your answer" if asks else "still going"
    return Verdict(due_at, Slot.Outcome.SKIPPED, f"Run {going} was {doing}.")


def between(rule: Rule, after: datetime, until: datetime, most: int | None = None) -> list[datetime]:
    # In UTC, since Python compares two times of one zone by the wall clock.
    times = (found.astimezone(UTC) for found in rule.after(after))
    return list(islice(takewhile(lambda found: found <= until, times), most))


def _latest(rule: Rule, now: datetime) -> datetime:
    """A rule only runs forwards, so look back ever further. There must be such a time."""
    back = timedelta(minutes=1)
    while not (found := between(rule, now - back, now)):
        back *= 2
    return found[-1]


def should_pause(failures: Sequence[str]) -> bool:
    """`failures` has the latest results, newest first: why each failed, or "" for one that went well."""
    return len(failures) >= FAILURES_TO_PAUSE and all(failures[:FAILURES_TO_PAUSE])
