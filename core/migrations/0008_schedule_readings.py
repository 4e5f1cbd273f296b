import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0007_mcp_servers"),
    ]

    operations = [
        migrations.CreateModel(
            name="ScheduleReading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", core.lib.fields.AnyText()),
                ("zone", models.CharField(max_length=64)),
                ("day", models.DateField(help_text="The date that the model was told it is.")),
                ("model", models.CharField(max_length=200)),
                (
                    "phrase",
                    core.lib.fields.AnyText(
                        blank=True, help_text="The schedule in words that Readyroom reads by itself."
                    ),
                ),
                (
                    "problem",
                    core.lib.fields.AnyText(
                        blank=True, help_text="Why the model gave none. Blank also if the call failed."
                    ),
                ),
                ("rule", core.lib.fields.AnyJSON(blank=True, help_text="As it was last shown.", null=True)),
                ("shown_at", models.DateTimeField(blank=True, null=True)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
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
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner", "created_at"], name="core_schedu_owner_i_b6f4a7_idx")
                ],
            },
        ),
    ]
