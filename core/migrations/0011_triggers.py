import django.db.models.deletion
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0010_deliveries"),
    ]

    operations = [
        migrations.CreateModel(
            name="Hook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.CharField(max_length=32, unique=True)),
                ("sealed_key", models.TextField(blank=True, help_text="Empty: the webhook is off.")),
                (
                    "per_hour",
                    models.PositiveIntegerField(
                        default=20, help_text="The most runs that it starts in an hour."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HookCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(blank=True, help_text="The sender's idempotency key.", max_length=255),
                ),
                (
                    "identity",
                    models.CharField(
                        help_text="A digest of what names the call and is signed.", max_length=64
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("size", models.PositiveIntegerField(help_text="Of the payload, in bytes.")),
                (
                    "outcome",
                    models.CharField(
                        choices=[("launched", "Launched"), ("ping", "Ping"), ("refused", "Refused")],
                        max_length=10,
                    ),
                ),
                ("detail", core.lib.fields.AnyText(blank=True)),
                ("repeats", models.PositiveIntegerField(default=0, help_text="How often it came again.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("url", "A web page"), ("folder", "A folder"), ("command", "A command")],
                        max_length=10,
                    ),
                ),
                ("target", core.lib.fields.AnyText(help_text="The URL, the folder or the command.")),
                (
                    "agent",
                    models.CharField(
                        blank=True, help_text="In whose sandbox a command runs.", max_length=100
                    ),
                ),
                (
                    "only",
                    core.lib.fields.AnyText(
                        blank=True, help_text="Phrases, one a line. Only lines with one of them count."
                    ),
                ),
                (
                    "ignore",
                    core.lib.fields.AnyText(
                        blank=True, help_text="Phrases, one a line. Lines with one of them do not count."
                    ),
                ),
                ("baseline", core.lib.fields.AnyText(blank=True)),
                ("baseline_at", models.DateTimeField(blank=True, null=True)),
                (
                    "earlier",
                    core.lib.fields.AnyText(
                        blank=True, help_text="The baseline before its last run, in case that fails."
                    ),
                ),
                (
                    "echoed",
                    models.BooleanField(
                        default=False,
                        help_text="Its last run was for changes made while the run before it worked.",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "watches",
            },
        ),
        migrations.CreateModel(
            name="WatchCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "by_hand",
                    models.BooleanField(default=False, help_text="From Check now, which launches nothing."),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("baseline", "Baseline"),
                            ("unchanged", "Unchanged"),
                            ("changed", "Changed"),
                            ("failed", "Failed"),
                        ],
                        default="checking",
                        max_length=10,
                    ),
                ),
                ("detail", core.lib.fields.AnyText(blank=True)),
                (
                    "seen",
                    core.lib.fields.AnyText(blank=True, help_text="The start of what it saw."),
                ),
                (
                    "changes",
                    core.lib.fields.AnyText(
                        blank=True, help_text="The start of how that differs from the baseline."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "holder",
                    models.CharField(blank=True, help_text="The host that is looking.", max_length=100),
                ),
                ("held_until", models.DateTimeField(blank=True, null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="started_by",
            field=models.CharField(
                choices=[
                    ("person", "Person"),
                    ("schedule", "Schedule"),
                    ("webhook", "Webhook"),
                    ("watch", "Watch"),
                ],
                db_default="person",
                default="person",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[
                    ("briefing", "Briefing"),
                    ("trial", "Trial"),
                    ("guest", "Guest"),
                    ("chat", "Chat"),
                    ("watch", "Watch"),
                ],
                default="briefing",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="slot",
            name="is_open",
            field=models.BooleanField(
                default=False, help_text="Its turn, its check or its run's end is to come."
            ),
        ),
        migrations.AlterField(
            model_name="slot",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("launched", "Launched"),
                    ("queued", "Queued"),
                    ("skipped", "Skipped"),
                    ("missed", "Missed"),
                    ("failed", "Failed"),
                    ("checking", "Checking"),
                    ("unchanged", "Unchanged"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("kind", "watch")), fields=["id"], name="run_of_watch"),
        ),
        migrations.AddField(
            model_name="hook",
            name="briefing",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="hook", to="core.briefing"
            ),
        ),
        migrations.AddField(
            model_name="hookcall",
            name="hook",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="calls",
                to="core.hook",
            ),
        ),
        migrations.AddField(
            model_name="hookcall",
            name="run",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.run",
            ),
        ),
        migrations.AddField(
            model_name="watch",
            name="briefing",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="watch", to="core.briefing"
            ),
        ),
        migrations.AddField(
            model_name="watch",
            name="last_run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.run",
            ),
        ),
        migrations.AddField(
            model_name="watchcheck",
            name="errand",
            field=models.ForeignKey(
                blank=True,
                help_text="The command's own run.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.run",
            ),
        ),
        migrations.AddField(
            model_name="watchcheck",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.run",
            ),
        ),
        migrations.AddField(
            model_name="watchcheck",
            name="slot",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.slot",
            ),
        ),
        migrations.AddField(
            model_name="watchcheck",
            name="watch",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="checks", to="core.watch"
            ),
        ),
        migrations.AddIndex(
            model_name="hookcall",
            index=models.Index(fields=["hook", "outcome", "-created_at"], name="call_by_outcome"),
        ),
        migrations.AddConstraint(
            model_name="hookcall",
            constraint=models.UniqueConstraint(
                condition=models.Q(("outcome", "refused"), _negated=True),
                fields=("hook", "identity"),
                name="call_taken_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="hookcall",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    models.Q(("outcome", "refused"), _negated=True), models.Q(("key", ""), _negated=True)
                ),
                fields=("hook", "key"),
                name="key_taken_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="watchcheck",
            constraint=models.UniqueConstraint(
                condition=models.Q(("outcome", "checking")),
                fields=("watch", "by_hand"),
                name="one_check_at_a_time",
            ),
        ),
    ]
