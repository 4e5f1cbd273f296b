"""What launches a briefing besides the clock. Writes are made under the briefing's row lock."""

from django.db import models
from django.db.models import Q
from django.urls import reverse

from core.briefings.models import Briefing
from core.lib.fields import AnyText
from core.runs.models import Run
from core.schedules.models import Slot

MAX_PER_HOUR = 3600


class Hook(models.Model):
    """A briefing's webhook. It keeps its address while it is off."""

    briefing = models.OneToOneField(Briefing, models.CASCADE, related_name="hook")
    slug = models.CharField(max_length=32, unique=True)
    sealed_key = models.TextField(blank=True, help_text="Empty: the webhook is off.")
    per_hour = models.PositiveIntegerField(default=20, help_text="The most runs that it starts in an hour.")

    def __str__(self) -> str:
        return f"Webhook of briefing {self.briefing_id}"

    @property
    def path(self) -> str:
        return reverse("briefing-hook", args=[self.slug])

    @property
    def is_on(self) -> bool:
        return bool(self.sealed_key)


class HookCall(models.Model):
    """A request with a right signature. One that was taken stays for good, so it is never taken again."""

    class Outcome(models.TextChoices):
        LAUNCHED = "launched"
        PING = "ping"
        REFUSED = "refused"

    hook = models.ForeignKey(Hook, models.CASCADE, related_name="calls", db_index=False)
    key = models.CharField(max_length=255, blank=True, help_text="The sender's idempotency key.")
    identity = models.CharField(max_length=64, help_text="A digest of what names the call and is signed.")
    digest = models.CharField(max_length=64)
    size = models.PositiveIntegerField(help_text="Of the payload, in bytes.")
    outcome = models.CharField(max_length=10, choices=Outcome)
    detail = AnyText(blank=True)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    repeats = models.PositiveIntegerField(default=0, help_text="How often it came again.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["hook", "identity"], condition=~Q(outcome="refused"), name="call_taken_once"
            ),
            models.UniqueConstraint(
                fields=["hook", "key"], condition=~Q(outcome="refused") & ~Q(key=""), name="key_taken_once"
            ),
        ]
        indexes = [models.Index(fields=["hook", "outcome", "-created_at"], name="call_by_outcome")]

    def __str__(self) -> str:
        return f"Call {self.pk} to webhook {self.hook_id}"


class Watch(models.Model):
    """What a briefing's scheduled times look at first. An edit replaces the row, and so its baseline."""

    class Source(models.TextChoices):
        URL = "url", "A web page"
        FOLDER = "folder", "A folder"
        COMMAND = "command", "A command"

    briefing = models.OneToOneField(Briefing, models.CASCADE, related_name="watch")
    source = models.CharField(max_length=10, choices=Source)
    target = AnyText(help_text="The URL, the folder or the command.")
    agent = models.CharField(max_length=100, blank=True, help_text="In whose sandbox a command runs.")
    only = AnyText(blank=True, help_text="Phrases, one a line. Only lines with one of them count.")
    ignore = AnyText(blank=True, help_text="Phrases, one a line. Lines with one of them do not count.")

    baseline = AnyText(blank=True)
    baseline_at = models.DateTimeField(null=True, blank=True)
    earlier = AnyText(blank=True, help_text="The baseline before its last run, in case that fails.")
    last_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    echoed = models.BooleanField(
        default=False, help_text="Its last run was for changes made while the run before it worked."
    )

    class Meta:
        verbose_name_plural = "watches"

    def __str__(self) -> str:
        return f"Watch of briefing {self.briefing_id}"


class WatchCheck(models.Model):
    """One look at what a watch watches."""

    class Outcome(models.TextChoices):
        CHECKING = "checking"
        BASELINE = "baseline"
        UNCHANGED = "unchanged"
        CHANGED = "changed"
        FAILED = "failed"

    watch = models.ForeignKey(Watch, models.CASCADE, related_name="checks")
    by_hand = models.BooleanField(default=False, help_text="From Check now, which launches nothing.")
    slot = models.ForeignKey(Slot, models.SET_NULL, null=True, blank=True, related_name="+")
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.CHECKING)
    detail = AnyText(blank=True)
    seen = AnyText(blank=True, help_text="The start of what it saw.")
    changes = AnyText(blank=True, help_text="The start of how that differs from the baseline.")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    errand = models.ForeignKey(
        Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="The command's own run."
    )
    holder = models.CharField(max_length=100, blank=True, help_text="The host that is looking.")
    held_until = models.DateTimeField(null=True, blank=True)
    tries = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["watch", "by_hand"], condition=Q(outcome="checking"), name="one_check_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"Check {self.pk} of watch {self.watch_id}"
