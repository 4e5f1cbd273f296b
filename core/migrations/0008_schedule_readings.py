from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("core", "0007_mcp_servers")]

    operations = []
