"""LangGraph's Postgres store, within Django's transaction. Importing this loads LangGraph."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connection
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row


class Store(PostgresStore):
    def __init__(self) -> None:
        super().__init__(None, ttl={"refresh_on_read": False, "omit_expired": True})  # type: ignore[arg-type]

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        connection.ensure_connection()
        cursor = psycopg.Cursor(connection.connection, row_factory=dict_row)
        cursor.format = psycopg.pq.Format.BINARY
        with connection.wrap_database_errors, cursor:
            yield cursor
