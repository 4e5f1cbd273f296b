from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("core", "0010_deliveries")]

    operations = []
