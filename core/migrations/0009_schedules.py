import django.db.models.deletion
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0008_schedule_readings"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seen_at", models.DateTimeField()),
                (
                    "is_tick",
                    models.BooleanField(default=True, help_text="If not, this is when Readyroom started."),
                ),
            ],
        ),
        migrations.AddField(
            model_name="briefing",
            name="schedule_floor_minutes",
            field=models.PositiveIntegerField(
                blank=True,
                db_default=60,
                default=60,
                help_text="The shortest gap between runs that the coordinator may set. Empty: it may change nothing.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="briefing",
            name="schedule_overlap",
            field=models.CharField(
                blank=True,
                choices=[("skip", "Skip"), ("queue", "Queue")],
                db_default="skip",
                default="skip",
                help_text="What becomes of a scheduled time while a run is still going.",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=500)),
                ("rule_data", models.JSONField(verbose_name="rule")),
                (
                    "by_model",
                    models.CharField(
                        blank=True, help_text="The model that read it, if one did.", max_length=200
                    ),
                ),
                (
                    "next_at",
                    models.DateTimeField(
                        blank=True, help_text="Empty while stopped, and at its end.", null=True
                    ),
                ),
                (
                    "counted_from",
                    models.DateTimeField(help_text="Failures before this no longer count towards a pause."),
                ),
                (
                    "paused_why",
                    core.lib.fields.AnyText(blank=True, help_text="Why it paused itself, if it did."),
                ),
                ("paused_at", models.DateTimeField(blank=True, null=True)),
                (
                    "briefing",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule",
                        to="core.briefing",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["next_at"], name="schedule_due")],
            },
        ),
        migrations.CreateModel(
            name="ScheduleChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField(help_text="The tool call that made it.")),
                ("old_text", models.CharField(blank=True, max_length=500)),
                ("old_rule", models.JSONField(blank=True, null=True)),
                ("old_by_model", models.CharField(blank=True, max_length=200)),
                ("new_text", models.CharField(blank=True, max_length=500)),
                ("answer", core.lib.fields.AnyText(help_text="What the coordinator was told.")),
                (
                    "stands",
                    models.BooleanField(
                        default=True, help_text="The owner has neither undone nor replaced it."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "briefing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedule_changes",
                        to="core.briefing",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [models.UniqueConstraint(fields=("run", "key"), name="rescheduled_once")],
            },
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("count", models.PositiveIntegerField(default=1, help_text="How many times it stands for.")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("launched", "Launched"),
                            ("queued", "Queued"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                            ("failed", "Failed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("detail", core.lib.fields.AnyText(blank=True)),
                (
                    "is_open",
                    models.BooleanField(
                        default=False, help_text="It is queued, or its run's end is still to come."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "briefing",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slots",
                        to="core.briefing",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="slot",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["-due_at", "-id"],
                "indexes": [
                    models.Index(condition=models.Q(("is_open", True)), fields=["briefing"], name="slot_open")
                ],
                "constraints": [models.UniqueConstraint(fields=("briefing", "due_at"), name="fired_once")],
            },
        ),
    ]
