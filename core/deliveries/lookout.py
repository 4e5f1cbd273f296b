"""What is owed because of how things stand: runs that are overdue, and schedules that paused themselves."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Greatest
from django.utils import timezone

from core.board.access import open_questions
from core.deliveries.causes import SHOWN, listening
from core.deliveries.models import KEPT, Channel, Delivery, Event
from core.deliveries.news import Facts
from core.deliveries.outbox import TURNED_OFF, owe
from core.runs.models import HUMAN, Run, Wait
from core.schedules import access as schedules
from core.schedules import pulse
from core.schedules.actions import zone_of
from core.schedules.models import LATE


@dataclass(frozen=True)
class Sighting:
    key: str
    since: datetime
    title: str
    facts: Facts
    run_id: int | None = None


def look(now: datetime, *, is_starting: bool = False) -> None:
    """After downtime every slot looks late until beat's first tick, so a new worker looks for none."""
    sought = [event for event in FINDERS if not (is_starting and event == Event.LATE)]
    for channel in listening().select_related("owner"):
        # What is older than the record may have been sent, and pruned since.
        horizon = max(channel.since, now - KEPT)
        for event in filter(channel.wants, sought):
            # The same goes for a machine that wakes from sleep, where the next tick drops this.
            after = pulse.TIME_TO_START if event == Event.LATE else timedelta()
            for seen in FINDERS[event](channel, now):
                if seen.since >= horizon:
                    owe([channel], event, seen.key, seen.title, seen.facts, seen.run_id, after)


def why_not(delivery: Delivery, now: datetime) -> str:
    """Why a delivery should no longer go out, if it should not."""
    channel = delivery.channel
    if not channel.owner.is_active:
        return "The account was deactivated."
    if not channel.wants(delivery.event):
        return TURNED_OFF
    if delivery.event == Event.ASKED and delivery.run_id:
        is_open = open_questions(delivery.run_id).filter(number=delivery.facts["message"]).exists()
        return "" if is_open else "The question was answered or closed before this went out."
    if delivery.event in FINDERS:
        holds = any(seen.key == delivery.key for seen in FINDERS[delivery.event](channel, now))
        return "" if holds else "It was no longer so when this was to go out."
    return ""


def _long_runs(channel: Channel, now: datetime) -> Iterator[Sighting]:
    """By the wall clock. The time that limits count stands still for a run that is stuck in a queue."""
    limit = timedelta(minutes=channel.overdue_minutes)
    answers = Wait.objects.filter(run=OuterRef("pk"), on__contains=[HUMAN]).exclude(ended_at=None)
    began = Greatest(
        "created_at", "continued_at", Subquery(answers.order_by("-ended_at").values("ended_at")[:1])
    )
    going = Run.objects.filter(
        owner=channel.owner, kind__in=SHOWN, status__in=[Run.Status.PENDING, Run.Status.RUNNING]
    )
    for run in (
        going.only("title", "briefing", "activity").annotate(began=began).filter(began__lte=now - limit)
    ):
        detail = f"It has gone on since {_local(channel, run.began)}, which is over {_limit(channel)}."
        facts = Facts(run.briefing_id, f"{detail} {run.activity}".strip())
        yield Sighting(f"{run.pk} {run.began}", run.began + limit, run.title, facts, run.pk)


def _late_slots(channel: Channel, now: datetime) -> Iterator[Sighting]:
    for schedule in schedules.overdue(channel.owner, now):
        assert schedule.next_at
        briefing, due_at = schedule.briefing, schedule.next_at
        with timezone.override(zone_of(channel.owner)):
            detail = f"It was due on {_local(channel, due_at)} and has not started. {pulse.trouble()}"
        yield Sighting(
            f"{briefing.pk} {due_at}", due_at + LATE, briefing.title, Facts(briefing.pk, detail.strip())
        )
    # Queueing is the owner's choice, so a slot may wait as long as a run may take.
    limit = timedelta(minutes=channel.overdue_minutes)
    for slot in schedules.overdue_in_queue(channel.owner, now).filter(due_at__lte=now - limit):
        briefing, due_at = slot.briefing, slot.due_at
        detail = f"It was due on {_local(channel, due_at)} and still waits for the run before it to end."
        yield Sighting(f"{briefing.pk} {due_at}", due_at + limit, briefing.title, Facts(briefing.pk, detail))


def _pauses(channel: Channel, now: datetime) -> Iterator[Sighting]:
    for schedule in schedules.paused_by_failures(channel.owner):
        assert schedule.paused_at
        briefing, paused_at = schedule.briefing, schedule.paused_at
        detail = f"{schedule.paused_why}\nIt will not run again until you resume it."
        yield Sighting(f"{briefing.pk} {paused_at}", paused_at, briefing.title, Facts(briefing.pk, detail))


def _local(channel: Channel, moment: datetime) -> str:
    return f"{moment.astimezone(ZoneInfo(zone_of(channel.owner))):%b %-d at %H:%M %Z}"


def _limit(channel: Channel) -> str:
    return f"your limit of {channel.overdue_minutes:,} min"


FINDERS = {Event.OVERDUE.value: _long_runs, Event.LATE.value: _late_slots, Event.PAUSED.value: _pauses}
