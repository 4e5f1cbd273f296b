import django.db.models.deletion
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [("core", "0006_memory")]

    operations = [
        migrations.CreateModel(
            name="McpServer",
            fields=[
                ("name", models.SlugField(max_length=30, primary_key=True, serialize=False)),
                ("url", models.TextField(blank=True)),
                ("header_names", models.JSONField(blank=True, default=list)),
                (
                    "sealed_key",
                    models.TextField(blank=True, editable=False, help_text="Its headers, as JSON."),
                ),
                ("command", models.JSONField(blank=True, default=list)),
                ("env", models.JSONField(blank=True, default=dict)),
                ("timeout_seconds", models.PositiveIntegerField(default=120, help_text="For one call.")),
                (
                    "tools",
                    core.lib.fields.AnyJSON(
                        blank=True, default=list, help_text="A remote server's, at its last good test."
                    ),
                ),
                ("problem", core.lib.fields.AnyText(blank=True, help_text="Why its last test failed.")),
                ("tested_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "MCP server",
                "ordering": ["name"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("url", ""), ("command", []), _connector="XOR"),
                        name="mcp_remote_or_stdio",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="McpCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("server", models.CharField(max_length=30)),
                ("tool", core.lib.fields.AnyText(blank=True, help_text="Empty for the list of tools.")),
                (
                    "answer",
                    core.lib.fields.AnyJSON(
                        blank=True,
                        help_text="None while it is under way, or if its fate is unknown.",
                        null=True,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent_run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.agentrun",
                    ),
                ),
            ],
            options={
                "verbose_name": "MCP call",
                "constraints": [models.UniqueConstraint(fields=("agent_run", "key"), name="mcp_called_once")],
            },
        ),
    ]
