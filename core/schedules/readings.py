from django.conf import settings
from django.db import models
from django.utils import timezone

from core.lib.fields import AnyJSON, AnyText


class ScheduleReading(models.Model):
    """One time that a model was asked what a schedule means, and what that cost."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    text = AnyText()
    zone = models.CharField(max_length=64)
    day = models.DateField(help_text="The date that the model was told it is.")
    model = models.CharField(max_length=200)
    phrase = AnyText(blank=True, help_text="The schedule in words that Readyroom reads by itself.")
    problem = AnyText(blank=True, help_text="Why the model gave none. Blank also if the call failed.")
    rule = AnyJSON(null=True, blank=True, help_text="As it was last shown.")
    shown_at = models.DateTimeField(null=True, blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(
        max_digits=16, decimal_places=8, null=True, blank=True, help_text="In dollars. Empty: unknown."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["owner", "created_at"])]

    def __str__(self) -> str:
        return self.text
