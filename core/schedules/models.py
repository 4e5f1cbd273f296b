"""When briefings run by themselves. Every write is made under the briefing's row lock."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.briefings.models import Briefing
from core.lib.fields import AnyText
from core.runs.models import Run
from core.schedules.rule import Rule

# After this a slot that has not started is overdue.
LATE = timedelta(minutes=2)


class Schedule(models.Model):
    """A briefing's `schedule_text`, as it was understood when it was saved."""

    briefing = models.OneToOneField(Briefing, models.CASCADE, related_name="schedule")
    text = models.CharField(max_length=500)
    rule_data = models.JSONField("rule")
    by_model = models.CharField(max_length=200, blank=True, help_text="The model that read it, if one did.")
    next_at = models.DateTimeField(null=True, blank=True, help_text="Empty while stopped, and at its end.")
    counted_from = models.DateTimeField(help_text="Failures before this no longer count towards a pause.")
    paused_why = AnyText(blank=True, help_text="Why it paused itself, if it did.")
    paused_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["next_at"], name="schedule_due")]

    def __str__(self) -> str:
        return self.text

    @property
    def rule(self) -> Rule:
        return Rule.model_validate(self.rule_data)

    @property
    def description(self) -> str:
        return self.rule.describe()

    @property
    def state(self) -> str:
        if not self.briefing.is_active:
            return "failing" if self.paused_why else "paused"
        if self.briefing.is_archived:
            return "archived"
        return "on" if self.next_at else "ended"

    @property
    def is_overdue(self) -> bool:
        return self.next_at is not None and self.next_at < timezone.now() - LATE

    def upcoming(self) -> Iterator[datetime]:
        if self.next_at:
            yield self.next_at
            yield from (moment.astimezone(UTC) for moment in self.rule.after(self.next_at))


class Slot(models.Model):
    """What came of one of a schedule's times, or of a stretch of them that was missed."""

    class Outcome(models.TextChoices):
        LAUNCHED = "launched"
        QUEUED = "queued"
        SKIPPED = "skipped"
        MISSED = "missed"
        FAILED = "failed"  # to launch, or its watch's check did
        CHECKING = "checking"
        UNCHANGED = "unchanged"

    briefing = models.ForeignKey(Briefing, models.CASCADE, related_name="slots", db_index=False)
    due_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=1, help_text="How many times it stands for.")
    outcome = models.CharField(max_length=10, choices=Outcome)
    detail = AnyText(blank=True)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, blank=True, related_name="slot")
    is_open = models.BooleanField(default=False, help_text="Its turn, its check or its run's end is to come.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-due_at", "-id"]
        constraints = [models.UniqueConstraint(fields=["briefing", "due_at"], name="fired_once")]
        indexes = [models.Index(fields=["briefing"], condition=Q(is_open=True), name="slot_open")]

    def __str__(self) -> str:
        return f"Briefing {self.briefing_id} at {self.due_at:%Y-%m-%d %H:%M} UTC"


class ScheduleChange(models.Model):
    """What a coordinator did to its briefing's schedule, with all that is needed to undo it."""

    briefing = models.ForeignKey(Briefing, models.CASCADE, related_name="schedule_changes")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False)
    key = models.TextField(help_text="The tool call that made it.")
    old_text = models.CharField(max_length=500, blank=True)
    old_rule = models.JSONField(null=True, blank=True)
    old_by_model = models.CharField(max_length=200, blank=True)
    new_text = models.CharField(max_length=500, blank=True)
    answer = AnyText(help_text="What the coordinator was told.")
    stands = models.BooleanField(default=True, help_text="The owner has neither undone nor replaced it.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="rescheduled_once")]

    def __str__(self) -> str:
        return f"Change {self.pk} to the schedule of briefing {self.briefing_id}"

    @property
    def deed(self) -> str:
        """What follows "The coordinator"."""
        if not self.new_text:
            return f"removed the schedule “{self.old_text}”"
        if self.old_text:
            return f"changed the schedule from “{self.old_text}” to “{self.new_text}”"
        return f"set the schedule “{self.new_text}”"


class Pulse(models.Model):
    """The one row that says when a tick from `beat` last reached a worker."""

    seen_at = models.DateTimeField()
    is_tick = models.BooleanField(default=True, help_text="If not, this is when Readyroom started.")

    def __str__(self) -> str:
        return "Pulse"
