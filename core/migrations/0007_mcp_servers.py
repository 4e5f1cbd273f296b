from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("core", "0006_memory")]

    operations = []
