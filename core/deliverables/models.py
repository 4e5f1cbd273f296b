"""What a run had to deliver, and what was found. Every write is made under the run's lock."""

from django.db import models

from core.lib.fields import AnyJSON, AnyText
from core.runs.models import AgentRun, Run


class Baseline(models.Model):
    """The wanted files that were there before the run did anything."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    files = AnyJSON(default=dict, blank=True, help_text="SHA-256 by path, which is percent-encoded.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Baseline of run {self.run_id}"


class Receipt(models.Model):
    """One check in one round. A round checks the whole list against one final answer."""

    class Status(models.TextChoices):
        PENDING = "pending"
        PASSED = "passed"
        FAILED = "failed"
        SKIPPED = "skipped"  # The answer was overtaken, or the run ended, before its turn.

    run = models.ForeignKey(Run, models.CASCADE, related_name="receipts", db_index=False)
    round = models.PositiveIntegerField()
    position = models.PositiveIntegerField()
    key = models.TextField(help_text="The coordinator's answer that the round is for.")
    line = models.PositiveIntegerField(help_text="In the briefing.")
    kind = models.CharField(max_length=10, help_text="`file`, `section` or `command`.")
    subject = AnyText(help_text="The path, heading or command.")

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    detail = AnyText(blank=True, help_text="What was found, in words.")
    files = AnyJSON(default=list, blank=True)
    exit_code = models.IntegerField(null=True, blank=True)
    output = AnyText(blank=True, help_text="The end of what the command printed.")
    checker = models.ForeignKey(AgentRun, models.SET_NULL, null=True, blank=True, related_name="+")
    tries = models.PositiveIntegerField(default=0, help_text="How often its command was started.")
    sent_back = models.BooleanField(default=False, help_text="Its failure used up the chance to mend.")
    created_at = models.DateTimeField(auto_now_add=True)
    checked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["round", "position"]
        constraints = [models.UniqueConstraint(fields=["run", "key", "position"], name="checked_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject[:80]} in run {self.run_id}"
