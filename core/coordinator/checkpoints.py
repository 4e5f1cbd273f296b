"""LangGraph's Postgres checkpointer, on Django's connections and behind the run's lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connection
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row

from core.lib import db
from core.runs import leases


class Checkpoints(PostgresSaver):
    """One thread a run, with the run's id. A holder that has lost the lease can write nothing."""

    def __init__(self) -> None:
        super().__init__(None)  # type: ignore[arg-type]

    def put(self, config: Any, *args: Any, **kwargs: Any) -> Any:
        with _writing(config):
            return super().put(config, *args, **kwargs)

    def put_writes(self, config: Any, *args: Any, **kwargs: Any) -> None:
        with _writing(config):
            super().put_writes(config, *args, **kwargs)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        with db.borrowed(), connection.wrap_database_errors:
            connection.ensure_connection()
            with psycopg.Cursor(connection.connection, row_factory=dict_row) as cursor:
                cursor.format = psycopg.pq.Format.BINARY
                yield cursor


@contextmanager
def _writing(config: Any) -> Iterator[None]:
    with db.borrowed(), leases.held(int(config["configurable"]["thread_id"])):
        yield
