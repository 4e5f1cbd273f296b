"""LangGraph's own tables. When an upgrade of it adds to them, a new migration calls `setup` again."""

from typing import Any

import psycopg
from django.db import migrations


def set_up(apps: Any, schema_editor: Any) -> None:
    from langgraph.checkpoint.postgres import PostgresSaver  # noqa: PLC0415

    params = schema_editor.connection.get_connection_params() | {"cursor_factory": psycopg.Cursor}
    with psycopg.connect(**params, autocommit=True) as connection:
        PostgresSaver(connection).setup()


class Migration(migrations.Migration):
    atomic = False  # it builds indexes concurrently
    dependencies = [("core", "0001_initial")]
    operations = [migrations.RunPython(set_up)]
