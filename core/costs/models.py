from django.conf import settings
from django.db import models


class By(models.TextChoices):
    DAY = "day"
    BRIEFING = "briefing"
    AGENT = "agent"
    MODEL = "model"


class DailyTotal(models.Model):
    """The sum of a past day's model calls. It only saves time: a day with none is summed from its calls."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    zone = models.CharField(max_length=64, help_text="The time zone that the day is in.")
    day = models.DateField()
    by = models.CharField(max_length=10, choices=By)
    name = models.CharField(max_length=200, blank=True, help_text="The day, briefing id, agent or model.")
    calls = models.PositiveBigIntegerField()
    input_tokens = models.PositiveBigIntegerField()
    output_tokens = models.PositiveBigIntegerField()
    cached_tokens = models.PositiveBigIntegerField()
    unpriced_calls = models.PositiveBigIntegerField()
    known_cost = models.DecimalField(max_digits=24, decimal_places=8)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "zone", "by", "day", "name"], name="summed_once")
        ]

    def __str__(self) -> str:
        return f"{self.by} {self.name} on {self.day}"
