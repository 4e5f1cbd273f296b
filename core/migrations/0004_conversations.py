import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_search"),
    ]

    operations = [
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(
                choices=[("briefing", "Briefing"), ("trial", "Trial"), ("guest", "Guest"), ("chat", "Chat")],
                default="briefing",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="conversation",
                        serialize=False,
                        to="core.run",
                    ),
                ),
                ("agent_name", models.CharField(max_length=100)),
                (
                    "draft",
                    core.lib.fields.AnyText(
                        blank=True, help_text="As much of its answer as the model has written."
                    ),
                ),
                ("using", core.lib.fields.AnyText(blank=True, help_text="The tools that it is waiting for.")),
                (
                    "news",
                    core.lib.fields.AnyText(
                        blank=True, help_text="What it is told along with the next message."
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["agent_name"],
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "based_on",
                    models.PositiveIntegerField(
                        blank=True, help_text="Its version. Empty: a new one.", null=True
                    ),
                ),
                ("title", core.lib.fields.AnyText()),
                ("content", core.lib.fields.AnyText()),
                (
                    "changes",
                    core.lib.fields.AnyJSON(
                        blank=True, default=dict, help_text="The briefing's fields to set."
                    ),
                ),
                ("reading", core.lib.fields.AnyText(blank=True, help_text="The schedule in plain words.")),
                ("launch", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("confirmed", "Confirmed"), ("declined", "Declined")],
                        default="open",
                        max_length=10,
                    ),
                ),
                (
                    "briefing",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.briefing",
                    ),
                ),
                (
                    "launched",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.run",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="proposal",
                        to="core.message",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        help_text="That of the agent.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", core.lib.fields.AnyText(help_text="As the agent hears it.")),
                ("heard", models.BooleanField(default=False)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "board",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="core.conversation",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.message"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("owner", "agent_name"), name="one_conversation_each"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["conversation"], name="turn_open"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("closed_at", None)), fields=["board"], name="turn_open_on_board"
            ),
        ),
    ]
