from django.db import models

from core.board.models import Message
from core.briefings.models import Briefing
from core.lib.fields import AnyJSON, AnyText
from core.runs.models import Run


class Proposal(models.Model):
    """What an agent would do with a briefing. None of it happens until the owner confirms."""

    class State(models.TextChoices):
        OPEN = "open"
        CONFIRMED = "confirmed"
        DECLINED = "declined"

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", help_text="That of the agent.")
    message = models.OneToOneField(Message, models.CASCADE, related_name="proposal")
    briefing = models.ForeignKey(Briefing, models.SET_NULL, null=True, blank=True, related_name="+")
    based_on = models.PositiveIntegerField(null=True, blank=True, help_text="Its version. Empty: a new one.")
    title = AnyText()
    content = AnyText()
    changes = AnyJSON(default=dict, blank=True, help_text="The briefing's fields to set.")
    reading = AnyText(blank=True, help_text="The schedule in plain words.")
    launch = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    launched = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Proposal {self.pk}"

    @property
    def verbs(self) -> str:
        """What confirming does, as its button says it."""
        schedule = self.changes.get("schedule_text")
        verbs = ["save"] if self.changes.keys() & {"title", "content"} else []
        verbs += [] if schedule is None else ["schedule" if schedule else "unschedule"]
        *first, last = verbs + ["launch"] * self.launch
        return f"{', '.join(first)} and {last}" if first else last
