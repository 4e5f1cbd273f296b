from django.conf import settings
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models


class Kind(models.TextChoices):
    BRIEFING = "briefing", "Briefings"
    RUN = "run", "Runs and reports"
    SPECIALIST = "specialist", "Specialists’ reports"
    MESSAGE = "message", "Messages"


class SearchEntry(models.Model):
    """The words of one text. Only the triggers of migration 0003 write it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    row_id = models.BigIntegerField()
    words = SearchVectorField()

    class Meta:
        verbose_name_plural = "search entries"
        constraints = [models.UniqueConstraint(fields=["kind", "row_id"], name="indexed_once")]
        indexes = [
            GinIndex(fields=["words"], condition=models.Q(kind=kind), name=f"words_of_{kind}")
            for kind in Kind.values
        ]

    def __str__(self) -> str:
        return f"words of {self.kind} {self.row_id}"
