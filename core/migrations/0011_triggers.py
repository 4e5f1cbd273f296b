from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0010_deliveries"),
    ]

    operations = [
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
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("kind", "watch")), fields=["id"], name="run_of_watch"),
        ),
    ]
