from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0003_search")]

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
    ]
