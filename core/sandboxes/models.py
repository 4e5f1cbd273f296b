from datetime import timedelta

from django.db import models
from django.utils import timezone

SILENCE = timedelta(seconds=10)
NOT_STARTED = "The worker has not started yet."
NO_GATEWAY = "The gateway does not answer"


class Host(models.Model):
    """A machine with a worker and a gateway, as it last described itself."""

    name = models.CharField(max_length=100, primary_key=True)
    sandbox = models.CharField(max_length=20, blank=True)
    problem = models.TextField(blank=True, help_text="Why it cannot start a specialist now.")
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @property
    def trouble(self) -> str:
        if timezone.now() - self.seen_at > SILENCE:
            return "The worker is not running."
        return self.problem
