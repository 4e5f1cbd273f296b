import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="AgentRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("seconds_used", models.FloatField(default=0)),
                ("counted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error_message", core.lib.fields.AnyText(blank=True)),
                (
                    "activity",
                    core.lib.fields.AnyText(blank=True, help_text="Why the agent is held up, while it is."),
                ),
                ("key", models.TextField(help_text="The tool call that dispatched it.")),
                ("agent_name", models.CharField(max_length=100)),
                ("handle", models.CharField(max_length=110)),
                ("task", core.lib.fields.AnyText()),
                ("model", models.CharField(max_length=200)),
                (
                    "definition",
                    core.lib.fields.AnyJSON(
                        help_text="The agent's prompt, tools and volumes as they were at dispatch."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("suspended", "Suspended"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("report", core.lib.fields.AnyText(blank=True)),
                (
                    "awaited",
                    models.BooleanField(default=True, help_text="The coordinator sleeps until it has ended."),
                ),
                (
                    "blocked_at",
                    models.DateTimeField(blank=True, help_text="Since when it has only waited.", null=True),
                ),
                ("workspace", models.CharField(blank=True, max_length=32)),
                (
                    "crashes",
                    models.PositiveIntegerField(
                        default=0, help_text="Sandboxes lost since it last got ahead."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("sandbox", models.CharField(blank=True, max_length=20)),
                ("problem", models.TextField(blank=True, help_text="Why it cannot start a specialist now.")),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ModelSource",
            fields=[
                ("name", models.SlugField(max_length=30, primary_key=True, serialize=False)),
                ("base_url", models.CharField(blank=True, help_text="Empty for a provider.", max_length=500)),
                ("sealed_key", models.TextField(blank=True, editable=False)),
                ("context_window", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "listed",
                    models.JSONField(
                        blank=True, default=list, help_text="A server's models, at its last good test."
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="Why its last test failed.")),
                ("tested_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="SignInTry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "target",
                    models.CharField(
                        help_text="A digest of the name, or of a known browser's mark.", max_length=64
                    ),
                ),
                ("address", models.CharField(help_text="A digest of where it came from.", max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "failed sign-in",
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined"),
                ),
                (
                    "time_zone",
                    models.CharField(blank=True, help_text="Such as Europe/Berlin.", max_length=64),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=100)),
                ("last_used_at", models.DateTimeField(blank=True, help_text="To the minute.", null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Briefing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("content", core.lib.fields.AnyText(max_length=200000)),
                (
                    "coordinator_model",
                    models.CharField(blank=True, help_text="Blank: the default model.", max_length=200),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("is_active", models.BooleanField(default=True)),
                ("is_archived", models.BooleanField(default=False)),
                ("schedule_text", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="briefings",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-updated_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="DefaultModel",
            fields=[
                ("id", models.BooleanField(default=True, editable=False, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", True)), name="one_default_model")
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("seconds_used", models.FloatField(default=0)),
                ("counted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error_message", core.lib.fields.AnyText(blank=True)),
                (
                    "activity",
                    core.lib.fields.AnyText(blank=True, help_text="Why the agent is held up, while it is."),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("briefing", "Briefing"), ("trial", "Trial"), ("guest", "Guest")],
                        default="briefing",
                        max_length=10,
                    ),
                ),
                ("briefing_version", models.PositiveIntegerField(blank=True, null=True)),
                ("title", models.CharField(max_length=200)),
                (
                    "lower_title",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.db.models.functions.text.Lower("title"),
                        output_field=models.TextField(),
                    ),
                ),
                ("content", core.lib.fields.AnyText()),
                ("model", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("coordinator_report", core.lib.fields.AnyText(blank=True)),
                (
                    "earlier_reports",
                    core.lib.fields.AnyJSON(
                        blank=True, default=list, help_text="Those that a follow-up came after."
                    ),
                ),
                ("warnings", core.lib.fields.AnyJSON(blank=True, default=list)),
                ("user_notes", core.lib.fields.AnyText(blank=True)),
                ("continued_at", models.DateTimeField(blank=True, null=True)),
                (
                    "dismissed_at",
                    models.DateTimeField(blank=True, help_text="When its failure left Home.", null=True),
                ),
                (
                    "expected",
                    models.JSONField(
                        blank=True, default=list, help_text="Agents to start sandboxes ahead for."
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(blank=True, help_text="Since when a step has been owed.", null=True),
                ),
                (
                    "holder",
                    models.CharField(blank=True, help_text="The host that is taking a step.", max_length=100),
                ),
                ("held_until", models.DateTimeField(blank=True, null=True)),
                (
                    "briefing",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="runs",
                        to="core.briefing",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="ReadMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(default=0)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle", models.CharField(max_length=110)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("text", core.lib.fields.AnyText()),
                (
                    "urgent",
                    models.BooleanField(
                        default=True, help_text="It wakes a coordinator that awaits reports."
                    ),
                ),
                ("sender", models.CharField(blank=True, max_length=110)),
                ("handed_over", models.BooleanField(default=False)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle", models.CharField(max_length=110)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "key",
                    models.TextField(
                        blank=True, help_text="The request that it answers. Blank if it was not used."
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("cached_tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "cost",
                    models.DecimalField(
                        blank=True,
                        decimal_places=8,
                        help_text="In dollars. Empty: unknown.",
                        max_digits=16,
                        null=True,
                    ),
                ),
                ("seconds", models.FloatField(default=0)),
                ("reply", core.lib.fields.AnyJSON(blank=True, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle", models.CharField(max_length=110)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("key", models.TextField()),
                ("kind", models.CharField(max_length=10)),
                ("data", core.lib.fields.AnyJSON()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "journal entries",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "agent_name",
                    models.CharField(help_text="The agent that it was started for.", max_length=100),
                ),
                ("host", models.CharField(max_length=100)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("fit", models.CharField(help_text="A digest of its mounts.", max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                ("outcome", core.lib.fields.AnyText(blank=True)),
                (
                    "cleared",
                    models.BooleanField(
                        db_default=False, default=False, help_text="Its scratch space has been cleared."
                    ),
                ),
                (
                    "agent_run",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attempts",
                        to="core.agentrun",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attempts", to="core.run"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.AddField(
            model_name="agentrun",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="agent_runs", to="core.run"
            ),
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("briefing", "Briefings"),
                            ("run", "Runs and reports"),
                            ("specialist", "Specialists’ reports"),
                            ("message", "Messages"),
                        ],
                        max_length=10,
                    ),
                ),
                ("row_id", models.BigIntegerField()),
                ("words", django.contrib.postgres.search.SearchVectorField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "search entries",
            },
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "sign-in link",
            },
        ),
        migrations.CreateModel(
            name="Wait",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle", models.CharField(max_length=110)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("key", models.TextField()),
                (
                    "on",
                    models.JSONField(
                        blank=True, default=list, help_text="Whose answer ends it. Empty: anyone's."
                    ),
                ),
                ("until", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="core.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(
                        help_text="Its place on the run's board: 1, 2, 3, with no gaps."
                    ),
                ),
                ("key", models.TextField(help_text="The tool call or request that posted it.")),
                ("sender", models.CharField(max_length=110)),
                ("text", core.lib.fields.AnyText()),
                (
                    "recipients",
                    models.JSONField(blank=True, default=list, help_text="The handles that it reached."),
                ),
                (
                    "remark",
                    core.lib.fields.AnyText(
                        blank=True, help_text="What the sender was told about those it did not reach."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "reply_to",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replies",
                        to="core.message",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="core.run",
                    ),
                ),
                (
                    "wait",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.wait",
                    ),
                ),
            ],
            options={
                "ordering": ["run_id", "number"],
            },
        ),
        migrations.CreateModel(
            name="BriefingVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("title", models.CharField(max_length=200)),
                ("content", core.lib.fields.AnyText()),
                ("coordinator_model", models.CharField(blank=True, max_length=200)),
                ("restored_from", models.PositiveIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "briefing",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="core.briefing",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
                "constraints": [
                    models.UniqueConstraint(fields=("briefing", "number"), name="one_version_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="DailyTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("zone", models.CharField(help_text="The time zone that the day is in.", max_length=64)),
                ("day", models.DateField()),
                (
                    "by",
                    models.CharField(
                        choices=[
                            ("day", "Day"),
                            ("briefing", "Briefing"),
                            ("agent", "Agent"),
                            ("model", "Model"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="The day, briefing id, agent or model.", max_length=200
                    ),
                ),
                ("calls", models.PositiveBigIntegerField()),
                ("input_tokens", models.PositiveBigIntegerField()),
                ("output_tokens", models.PositiveBigIntegerField()),
                ("cached_tokens", models.PositiveBigIntegerField()),
                ("unpriced_calls", models.PositiveBigIntegerField()),
                ("known_cost", models.DecimalField(decimal_places=8, max_digits=24)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("owner", "zone", "by", "day", "name"), name="summed_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                fields=["owner", "-id"],
                include=("status", "kind", "briefing", "created_at", "title", "lower_title"),
                name="run_listed",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner", "status", "-finished_at"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("status", "failed"),
                    models.Q(
                        ("dismissed_at", None), ("dismissed_at__lt", models.F("finished_at")), _connector="OR"
                    ),
                ),
                fields=["owner", "-finished_at"],
                name="run_unseen_failure",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "running"])),
                fields=["status"],
                name="run_under_way",
            ),
        ),
        migrations.AddConstraint(
            model_name="readmark",
            constraint=models.UniqueConstraint(fields=("run", "user"), name="one_mark_each"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(fields=["run", "handle", "id"], name="core_notice_run_id_9b3e32_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["run", "handle"], name="core_modelc_run_id_74257d_idx"),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(fields=["created_at"], name="core_modelc_created_8b71b0_idx"),
        ),
        migrations.AddConstraint(
            model_name="modelcall",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("run", "handle", "key"),
                name="answered_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=models.UniqueConstraint(fields=("run", "handle", "key"), name="journaled_once"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(condition=models.Q(("ended_at", None)), fields=["host"], name="attempt_live"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("cleared", False)), fields=["host"], name="attempt_uncleared"
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("agent_run",), name="one_live_attempt"
            ),
        ),
        migrations.AddIndex(
            model_name="agentrun",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "running"])),
                fields=["status"],
                name="agent_run_under_way",
            ),
        ),
        migrations.AddConstraint(
            model_name="agentrun",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="dispatched_once"),
        ),
        migrations.AddConstraint(
            model_name="agentrun",
            constraint=models.UniqueConstraint(fields=("run", "handle"), name="one_handle_each"),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("kind", "briefing")), fields=["words"], name="words_of_briefing"
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("kind", "run")), fields=["words"], name="words_of_run"
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("kind", "specialist")), fields=["words"], name="words_of_specialist"
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("kind", "message")), fields=["words"], name="words_of_message"
            ),
        ),
        migrations.AddConstraint(
            model_name="searchentry",
            constraint=models.UniqueConstraint(fields=("kind", "row_id"), name="indexed_once"),
        ),
        migrations.AddIndex(
            model_name="wait",
            index=models.Index(condition=models.Q(("ended_at", None)), fields=["until"], name="wait_open"),
        ),
        migrations.AddConstraint(
            model_name="wait",
            constraint=models.UniqueConstraint(fields=("run", "handle", "key"), name="waited_once"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="board_in_order"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("run", "sender", "key"), name="posted_once"),
        ),
    ]
