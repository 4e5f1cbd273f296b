import django.db.models.deletion
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0011_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Baseline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "files",
                    core.lib.fields.AnyJSON(
                        blank=True, default=dict, help_text="SHA-256 by path, which is percent-encoded."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("round", models.PositiveIntegerField()),
                ("position", models.PositiveIntegerField()),
                ("key", models.TextField(help_text="The coordinator's answer that the round is for.")),
                ("line", models.PositiveIntegerField(help_text="In the briefing.")),
                ("kind", models.CharField(help_text="`file`, `section` or `command`.", max_length=10)),
                ("subject", core.lib.fields.AnyText(help_text="The path, heading or command.")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("detail", core.lib.fields.AnyText(blank=True, help_text="What was found, in words.")),
                ("files", core.lib.fields.AnyJSON(blank=True, default=list)),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                (
                    "output",
                    core.lib.fields.AnyText(blank=True, help_text="The end of what the command printed."),
                ),
                (
                    "tries",
                    models.PositiveIntegerField(default=0, help_text="How often its command was started."),
                ),
                (
                    "sent_back",
                    models.BooleanField(default=False, help_text="Its failure used up the chance to mend."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
                (
                    "checker",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.agentrun",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="receipts",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["round", "position"],
                "constraints": [
                    models.UniqueConstraint(fields=("run", "key", "position"), name="checked_once")
                ],
            },
        ),
    ]
