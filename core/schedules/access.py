"""Schedules and their slots, as far as a user may see them."""

from datetime import datetime, timedelta

from django.db.models import F, Prefetch, QuerySet

from core.accounts.models import User
from core.schedules.models import LATE, Schedule, ScheduleChange, Slot

STRIP = 12
REMOVAL_SHOWN = timedelta(days=30)


def schedules_of(user: User) -> QuerySet[Schedule]:
    """The soonest first."""
    mine = Schedule.objects.filter(briefing__owner=user).select_related("briefing")
    return mine.defer("briefing__content").order_by(F("next_at").asc(nulls_last=True), "id")


def slots_of(user: User) -> QuerySet[Slot]:
    """The latest first, with the state of each one's run."""
    shown = (
        *(field.name for field in Slot._meta.fields),
        "run__status",
        "run__warnings",
        "run__error_message",
    )
    return Slot.objects.filter(briefing__owner=user).select_related("run").only(*shown)


def changes_of(user: User) -> QuerySet[ScheduleChange]:
    return ScheduleChange.objects.filter(briefing__owner=user)


def with_recent(user: User) -> QuerySet[Schedule]:
    """Each briefing has its `recent_slots`, and in `standing_changes` the one that can be undone, if any."""
    return schedules_of(user).prefetch_related(
        Prefetch("briefing__slots", slots_of(user)[:STRIP], to_attr="recent_slots"),
        Prefetch(
            "briefing__schedule_changes", changes_of(user).filter(stands=True)[:1], to_attr="standing_changes"
        ),
    )


def removals(user: User, now: datetime) -> QuerySet[ScheduleChange]:
    """The recent changes by which coordinators left briefings with no schedule."""
    bare = changes_of(user).filter(briefing__schedule_text="", briefing__is_archived=False, stands=True)
    recent = bare.filter(created_at__gt=now - REMOVAL_SHOWN).select_related("briefing")
    return recent.defer("briefing__content").order_by("briefing_id", "-id").distinct("briefing_id")


def coming(user: User, now: datetime) -> QuerySet[Schedule]:
    """Those with a time to come that is not overdue, the soonest first."""
    return schedules_of(user).filter(next_at__gte=now - LATE)


def paused_by_failures(user: User) -> QuerySet[Schedule]:
    """Those that paused themselves and have not been resumed. See `paused_why` and `paused_at`."""
    return schedules_of(user).filter(briefing__is_archived=False).exclude(paused_at=None)


def overdue(user: User, now: datetime) -> QuerySet[Schedule]:
    """Those whose slot at `next_at` no tick has dealt with."""
    return schedules_of(user).filter(next_at__lt=now - LATE)


def overdue_in_queue(user: User, now: datetime) -> QuerySet[Slot]:
    """Slots that still wait for an earlier run to end."""
    return slots_of(user).filter(is_open=True, outcome=Slot.Outcome.QUEUED, due_at__lt=now - LATE)
