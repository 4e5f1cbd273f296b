"""What admins set about models in Settings."""

from django.db import models


class ModelSource(models.Model):
    """A provider's key, under the provider's name, or an OpenAI-compatible server under a name of its own."""

    name = models.SlugField(max_length=30, primary_key=True)
    base_url = models.CharField(max_length=500, blank=True, help_text="Empty for a provider.")
    sealed_key = models.TextField(blank=True, editable=False)
    context_window = models.PositiveIntegerField(null=True, blank=True)
    listed = models.JSONField(default=list, blank=True, help_text="A server's models, at its last good test.")
    problem = models.TextField(blank=True, help_text="Why its last test failed.")
    tested_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class DefaultModel(models.Model):
    id = models.BooleanField(primary_key=True, default=True, editable=False)
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=True), name="one_default_model")]

    def __str__(self) -> str:
        return self.name
