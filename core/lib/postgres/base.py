"""Django's pooled Postgres backend, made quick to recover when the server restarts."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.OperationalError:
            # The others are dead too. The pool's own check would find them one by one,
            # and sleep twice as long after each.
            pool: Any = self.pool
            pool.putconn(connection)
            pool.drain()
            return super().get_new_connection(conn_params)
        return connection
