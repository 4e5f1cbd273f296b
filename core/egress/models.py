from django.db import models

from core.lib.fields import AnyText
from core.runs.models import OfAgent


class Refusal(OfAgent):
    """A host that an agent was kept from. Trying again for the same cause adds no row."""

    class Way(models.TextChoices):
        FETCH = "fetch"
        SHELL = "shell"

    way = models.CharField(max_length=10, choices=Way)
    host = AnyText(help_text="With the port.")
    cause = AnyText()
    remedy = AnyText()
    last_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-last_at", "-id"]
        constraints = [
            models.UniqueConstraint(fields=["run", "handle", "way", "host", "cause"], name="refused_once")
        ]
