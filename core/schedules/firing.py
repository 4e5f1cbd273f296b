"""A tick: record the slots that are due, and launch their runs.

A slot, its run and the schedule's next time are written in one transaction. So a tick may be lost,
cut short or run twice at once: what is owed stays owed until it is done, and is done once.
"""

import logging
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from core.briefings.models import Briefing
from core.lib import db, events
from core.lib.errors import Refused
from core.runs.actions import launch
from core.runs.models import Run
from core.runs.state import change
from core.schedules import plan
from core.schedules.actions import STOPPED, pause_for
from core.schedules.models import Schedule, Slot

log = logging.getLogger(__name__)

KEPT_SLOTS = 1000
GOING = (Run.Status.PENDING, Run.Status.RUNNING, Run.Status.WAITING)
QUEUED = Q(is_open=True, outcome=Slot.Outcome.QUEUED)
RUN_ENDED = Q(is_open=True, outcome=Slot.Outcome.LAUNCHED) & ~Q(run__status__in=GOING)


def tick(now: datetime) -> None:
    for briefing_id in _owed(now):
        try:
            _attend(briefing_id, now)
        except db.DATABASE_AWAY:
            raise
        except Exception:
            # The others must still fire. This one stays due, and shows as overdue.
            log.exception("The schedule of briefing %s broke.", briefing_id)


def _owed(now: datetime) -> list[int]:
    due = Schedule.objects.filter(next_at__lte=now).order_by("next_at")
    busy = Exists(Run.objects.filter(briefing=OuterRef("briefing"), status__in=GOING))
    moved = Slot.objects.filter(RUN_ENDED | (QUEUED & ~busy))
    return list(dict.fromkeys(pk for rows in (due, moved) for pk in rows.values_list("briefing", flat=True)))


@transaction.atomic
def _attend(briefing_id: int, now: datetime) -> None:
    # One that is locked is being saved, or another tick has it. The next tick looks again.
    free = Briefing.objects.select_for_update(of=["self"], skip_locked=True, no_key=True)
    briefing = free.select_related("owner").filter(pk=briefing_id).first()
    if briefing is None:
        return
    Slot.objects.filter(RUN_ENDED, briefing=briefing).update(is_open=False)
    _pause_if_failing(briefing, now)

    queued = briefing.slots.filter(QUEUED).first()
    if queued and not briefing.owner.is_active:
        change(queued, outcome=Slot.Outcome.SKIPPED, detail=STOPPED, is_open=False)
    elif queued and not _going(briefing):
        start(queued)
    if schedule := Schedule.objects.filter(briefing=briefing, next_at__lte=now).first():
        _fire(briefing, schedule, now)

    _pause_if_failing(briefing, now)
    events.announce(events.user_topic(briefing.owner_id))


def _fire(briefing: Briefing, schedule: Schedule, now: datetime) -> None:
    assert schedule.next_at
    if not briefing.owner.is_active:
        # Its time moves on, so that an account that is reactivated has nothing to catch up with.
        change(schedule, next_at=plan.first_after(schedule.rule, now))
        return
    facts = plan.Facts(
        schedule.rule,
        schedule.next_at,
        going=_going(briefing),
        queues=briefing.schedule_overlap == Briefing.Overlap.QUEUE,
        one_queued=briefing.slots.filter(QUEUED).exists(),
    )
    decided = plan.decide(facts, now)
    for due_at, outcome, detail, count in decided.verdicts:
        waits = outcome == Slot.Outcome.QUEUED
        values = {"outcome": outcome, "detail": detail, "count": count, "is_open": waits}
        slot, is_new = briefing.slots.get_or_create(due_at=due_at, defaults=values)
        if is_new and outcome == Slot.Outcome.LAUNCHED:
            start(slot)
    change(schedule, next_at=decided.next_at)
    briefing.slots.filter(pk__in=briefing.slots.values("pk")[KEPT_SLOTS:], is_open=False).delete()


def start(slot: Slot) -> None:
    """Under the briefing's lock. The one place where a slot becomes a run."""
    try:
        with transaction.atomic():
            run = launch(slot.briefing)
    except Refused as refusal:
        why = str(refusal)
    except db.DATABASE_AWAY:
        raise
    except Exception as error:
        # Left alone, every tick would try it again and the person would not learn why.
        log.exception("Briefing %s could not be launched.", slot.briefing_id)
        why = f"Readyroom itself failed: {error!r:.500}. The worker's log has the details."
    else:
        change(slot, outcome=Slot.Outcome.LAUNCHED, run=run, detail="", is_open=True)
        return
    change(slot, outcome=Slot.Outcome.FAILED, detail=why, is_open=False)


def _going(briefing: Briefing) -> int | None:
    return briefing.runs.filter(status__in=GOING).values_list("pk", flat=True).first()


def _pause_if_failing(briefing: Briefing, now: datetime) -> None:
    schedule = Schedule.objects.filter(briefing=briefing).exclude(next_at=None).first()
    if schedule is None:
        return
    results = _results(briefing.slots.filter(due_at__gt=schedule.counted_from))
    if plan.should_pause(results):
        why = f"It failed {plan.FAILURES_TO_PAUSE} times running. The last time: {results[0][:500]}"
        pause_for(schedule, why, now)


def _results(slots: QuerySet[Slot]) -> list[str]:
    """A slot that was skipped or missed, or a run that was stopped, says nothing either way."""
    ended = Q(outcome=Slot.Outcome.FAILED) | Q(run__status__in=[Run.Status.COMPLETED, Run.Status.FAILED])
    latest = slots.filter(ended).values_list("run__status", "run__error_message", "detail")
    return [
        "" if status == Run.Status.COMPLETED else error or detail or "The run failed."
        for status, error, detail in latest[: plan.FAILURES_TO_PAUSE]
    ]
