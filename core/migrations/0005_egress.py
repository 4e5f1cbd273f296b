import django.db.models.deletion
from django.db import migrations, models

import core.lib.fields


class Migration(migrations.Migration):
    dependencies = [("core", "0004_conversations")]

    operations = [
        migrations.CreateModel(
            name="Refusal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle", models.CharField(max_length=110)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("way", models.CharField(choices=[("fetch", "Fetch"), ("shell", "Shell")], max_length=10)),
                ("host", core.lib.fields.AnyText(help_text="With the port.")),
                ("cause", core.lib.fields.AnyText()),
                ("remedy", core.lib.fields.AnyText()),
                ("last_at", models.DateTimeField(auto_now=True)),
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
                "ordering": ["-last_at", "-id"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("run", "handle", "way", "host", "cause"), name="refused_once"
                    )
                ],
            },
        ),
    ]
