from django.conf import settings
from django.db import models

from core.lib.fields import AnyText

MAX_CONTENT = 200_000


class Briefing(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="briefings")
    title = models.CharField(max_length=200)
    content = AnyText(max_length=MAX_CONTENT)
    coordinator_model = models.CharField(max_length=200, blank=True, help_text="Blank: the default model.")
    version = models.PositiveIntegerField(default=1)
    is_active = models.BooleanField(default=True)
    schedule_text = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at", "-id"]

    def __str__(self) -> str:
        return self.title
