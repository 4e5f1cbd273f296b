"""Keeping a schedule in step with its briefing. `firing` has the writes of a tick."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from core.accounts.access import time_zones
from core.accounts.models import User
from core.briefings import actions as briefings
from core.briefings.models import Briefing
from core.lib import events
from core.lib.errors import Refused
from core.schedules import understanding
from core.schedules.models import Schedule, ScheduleChange, Slot
from core.schedules.plan import first_after
from core.schedules.rule import Rule

STOPPED = "The schedule was stopped while this waited for its turn."


def zone_of(user: User) -> str:
    return user.time_zone if user.time_zone in time_zones() else settings.TIME_ZONE


def _read(briefing: Briefing, now: datetime) -> understanding.Understood:
    try:
        return understanding.confirmed(briefing.owner, briefing.schedule_text, zone_of(briefing.owner), now)
    except Refused as refusal:
        raise ValidationError({"schedule_text": str(refusal)}) from refusal


@receiver(briefings.checking)
def _check(briefing: Briefing, **_: Any) -> None:
    """Text that was read once is never read again: "tomorrow" would move, and later be refused."""
    known = Schedule.objects.filter(briefing=briefing.pk, text=briefing.schedule_text)
    if briefing.schedule_text and not known.exists():
        _read(briefing, timezone.now())


@receiver(briefings.saved)
def _follow(briefing: Briefing, **_: Any) -> None:
    now = timezone.now()
    schedule = Schedule.objects.filter(briefing=briefing).first()
    if briefing.schedule_text != (schedule.text if schedule else ""):
        briefing.schedule_changes.filter(stands=True).update(stands=False)
        if briefing.schedule_text:
            read = _read(briefing, now)
            schedule = _store(briefing, briefing.schedule_text, read.rule, read.by_model, now)
    if schedule and briefing.schedule_text:
        _switch(schedule, briefing, now)
    elif schedule:
        schedule.delete()
    if schedule and not briefing.runs_by_itself:
        queued = briefing.slots.filter(is_open=True, outcome=Slot.Outcome.QUEUED)
        queued.update(outcome=Slot.Outcome.SKIPPED, detail=STOPPED, is_open=False)
    if schedule:
        events.announce(events.user_topic(briefing.owner_id))


def _store(briefing: Briefing, text: str, rule: Rule, by_model: str, after: datetime) -> Schedule:
    values = {
        "text": text,
        "rule_data": rule.model_dump(mode="json"),
        "by_model": by_model,
        "next_at": first_after(rule, after),
    }
    fresh = values | {"counted_from": timezone.now()}
    return Schedule.objects.update_or_create(briefing=briefing, defaults=values, create_defaults=fresh)[0]


def _switch(schedule: Schedule, briefing: Briefing, now: datetime) -> None:
    if not briefing.runs_by_itself:
        schedule.next_at = None
    elif schedule.next_at is None:
        schedule.next_at, schedule.counted_from = first_after(schedule.rule, now), now
    if briefing.is_active and schedule.paused_at:
        schedule.paused_why, schedule.paused_at, schedule.counted_from = "", None, now
    schedule.save()


@transaction.atomic
def replace(briefing: Briefing, text: str, rule: Rule | None, after: datetime, by_model: str = "") -> None:
    """Give the briefing a rule that has been read already, from `after` on. None clears its schedule."""
    briefings.lock(briefing)
    if rule:
        _store(briefing, text, rule, by_model, after)
    standing = list(briefing.schedule_changes.filter(stands=True).values_list("pk", flat=True))
    briefings.adjust(briefing, schedule_text=text)
    # Clearing looks like the owner's own edit, which these do not outlive.
    ScheduleChange.objects.filter(pk__in=standing, stands=False).update(stands=True)


@transaction.atomic
def undo(change: ScheduleChange) -> None:
    """The old rule comes back as it was, so that "every other week" keeps its weeks."""
    briefing = briefings.lock(change.briefing)
    if briefing.schedule_changes.filter(stands=True).first() != change:
        raise Refused("The schedule has changed again since then, so that change cannot be undone.")
    rule = Rule.model_validate(change.old_rule) if change.old_rule else None
    replace(briefing, change.old_text, rule, timezone.now(), change.old_by_model)
    ScheduleChange.objects.filter(pk=change.pk).update(stands=False)


def pause_for(schedule: Schedule, why: str, now: datetime) -> None:
    """Under the briefing's lock."""
    Schedule.objects.filter(pk=schedule.pk).update(paused_why=why, paused_at=now)
    briefings.adjust(schedule.briefing, is_active=False)
