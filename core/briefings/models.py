from django.conf import settings
from django.db import models

from core.lib.fields import AnyText

MAX_CONTENT = 200_000
MAX_TITLE = 200
# What a version holds.
VERSIONED = ("title", "content", "coordinator_model")


class Briefing(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="briefings")
    title = models.CharField(max_length=MAX_TITLE)
    content = AnyText(max_length=MAX_CONTENT)
    coordinator_model = models.CharField(max_length=200, blank=True, help_text="Blank: the default model.")
    version = models.PositiveIntegerField(default=1, editable=False)
    is_active = models.BooleanField(default=True)
    is_archived = models.BooleanField(default=False)
    schedule_text = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-updated_at", "-id"]

    def __str__(self) -> str:
        return self.title


class BriefingVersion(models.Model):
    """A briefing as one save left it. The newest is the same as the briefing."""

    briefing = models.ForeignKey(Briefing, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=MAX_TITLE)
    content = AnyText()
    coordinator_model = models.CharField(max_length=200, blank=True)
    restored_from = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["briefing", "number"], name="one_version_each")]

    def __str__(self) -> str:
        return f"{self.title}, version {self.number}"
