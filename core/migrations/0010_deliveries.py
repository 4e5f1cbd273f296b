import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.deliveries.models
import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0009_schedules"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(choices=[("email", "E-mail"), ("webhook", "Webhook")], max_length=20),
                ),
                ("is_on", models.BooleanField(default=False)),
                ("target", core.lib.fields.AnyText(blank=True, help_text="An address or a URL.")),
                ("topics", models.JSONField(blank=True, default=core.deliveries.models.all_topics)),
                (
                    "overdue_minutes",
                    models.PositiveIntegerField(
                        default=60,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                    ),
                ),
                (
                    "since",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="What happened before this is not sent."
                    ),
                ),
                (
                    "sealed_key",
                    models.TextField(
                        blank=True, help_text="The signing secret, then the one that it replaced."
                    ),
                ),
                ("rotated_at", models.DateTimeField(blank=True, null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.UUIDField(default=uuid.uuid4, help_text="By which a receiver knows a repeat."),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("run.completed", "Report"),
                            ("run.asked", "Question"),
                            ("run.failed", "Failed"),
                            ("run.overdue", "Running long"),
                            ("schedule.failed", "Could not start"),
                            ("trigger.failed", "Could not start"),
                            ("schedule.overdue", "Not started"),
                            ("schedule.paused", "Schedule paused"),
                            ("test", "Test"),
                        ],
                        max_length=30,
                    ),
                ),
                ("key", models.TextField(help_text="Which of the events of that type it is.")),
                ("title", core.lib.fields.AnyText()),
                (
                    "facts",
                    core.lib.fields.AnyJSON(help_text="As they were then, since a run may be continued."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "Dropped"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, help_text="Since a person last asked for a retry."
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="Its next try. While it is being sent, the end of the claim."
                    ),
                ),
                (
                    "holder",
                    models.CharField(blank=True, help_text="The host that last took it.", max_length=100),
                ),
                ("detail", core.lib.fields.AnyText(blank=True, help_text="Why it has not been sent.")),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("dismissed", models.BooleanField(default=False, help_text="Its failure has left Home.")),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="core.channel",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-id"],
            },
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(fields=("owner", "kind"), name="one_channel_of_a_kind"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state__in", ["pending", "sending"])),
                fields=["due_at"],
                name="delivery_owed",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(
                    ("dismissed", False), ("state", "failed"), models.Q(("event", "test"), _negated=True)
                ),
                fields=["channel"],
                name="delivery_unseen_failure",
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("channel", "event", "key"), name="delivered_once"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "sending")), fields=("channel",), name="one_send_at_once"
            ),
        ),
    ]
