from django.db import models

from core.lib.fields import AnyJSON
from core.runs.models import OfAgent


class ModelCall(OfAgent):
    """One reply from a model, paid for whether or not it could be used."""

    key = models.TextField(blank=True, help_text="The request that it answers. Blank if it was not used.")
    model = models.CharField(max_length=200)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cached_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(
        max_digits=16, decimal_places=8, null=True, blank=True, help_text="In dollars. Empty: unknown."
    )
    seconds = models.FloatField(default=0)
    reply = AnyJSON(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "handle", "key"], condition=~models.Q(key=""), name="answered_once"
            )
        ]
        indexes = [models.Index(fields=["run", "handle"]), models.Index(fields=["created_at"])]
