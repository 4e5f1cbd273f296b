from django.db import models

from core.lib.fields import AnyJSON, AnyText

CALL_SECONDS = 120


class McpServer(models.Model):
    """A remote server has a `url`. A stdio server has a `command`, which only a sandbox ever runs."""

    name = models.SlugField(max_length=30, primary_key=True)
    url = models.TextField(blank=True)
    header_names = models.JSONField(default=list, blank=True)
    sealed_key = models.TextField(blank=True, editable=False, help_text="Its headers, as JSON.")
    command = models.JSONField(default=list, blank=True)
    env = models.JSONField(default=dict, blank=True)
    timeout_seconds = models.PositiveIntegerField(default=CALL_SECONDS, help_text="For one call.")
    tools = AnyJSON(default=list, blank=True, help_text="A remote server's, at its last good test.")
    problem = AnyText(blank=True, help_text="Why its last test failed.")
    tested_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = "MCP server"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(url="") ^ models.Q(command=[]), name="mcp_remote_or_stdio"
            )
        ]

    def __str__(self) -> str:
        return self.name
