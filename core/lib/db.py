from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, connection

# What a query raises while Postgres is away: a reason to try again, never to fail a run.
DATABASE_AWAY = (OperationalError, InterfaceError)


def release() -> None:
    """Give this thread's connection back to the pool. Call it before any wait."""
    if not connection.in_atomic_block:
        connection.close()


@contextmanager
def borrowed() -> Iterator[None]:
    """For work outside a request, where nothing else would give the connection back."""
    try:
        yield
    finally:
        release()
