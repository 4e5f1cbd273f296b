"""Every change to a memory. Agents, the page, the API and the admin all come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.briefings.actions import text_fault
from core.briefings.models import Briefing
from core.lib.errors import Refused
from core.memory import models
from core.memory.access import agents_with_memory, by_key, memories_in, memories_of, tidy_key
from core.memory.models import MAX_DAYS, MAX_KEY, MAX_TEXT, Memory, Scope


class Stale(Refused):
    """The memory has been written since the version that an edit began from."""

    def __init__(self, stored: Memory) -> None:
        super().__init__(f"The memory has changed since you read it, and is now at version {stored.version}.")
        self.stored = stored


def remember(
    scope: Scope, key: str, text: str, expires_at: datetime | None = None, run_id: int | None = None
) -> Memory:
    """Replaces what the key held, and its expiry. Raises ValidationError, by field, or Refused."""
    key, text = _clean(key, text, expires_at)
    with writing(scope):
        if stored := by_key(scope, key):
            return _put(scope, stored.key, text, expires_at, run_id, stored.version + 1)
        _check_room(scope)
        return _put(scope, key, text, expires_at, run_id, 1)


def add(scope: Scope, key: str, text: str, expires_at: datetime | None = None) -> Memory:
    """A person's own note for an agent, which replaces nothing."""
    if scope.agent not in (able := agents_with_memory()):
        choice = f"These have: {', '.join(able)}." if able else "Put `memory: true` in an agent's file."
        raise ValidationError({"agent": f"No agent of that name has a memory. {choice}"})
    with writing(scope):
        if scope.briefing_id is not None and not _briefing(scope).exists():
            raise ValidationError({"briefing": "You have no such briefing."})
        _check_free(scope, _clean(key, text, expires_at)[0])
        return remember(scope, key, text, expires_at)


def change(memory: Memory, values: dict[str, Any], based_on: int | None = None) -> Memory:
    """Any of `key`, `text` and `expires_at`. Changing the text makes the memory its owner's own."""
    with writing(memory.scope):
        stored = memories_in(memory.scope).filter(pk=memory.pk).first()
        if stored is None:
            raise Refused("The memory has been deleted, or has expired.")
        if based_on not in (None, stored.version):
            raise Stale(stored)
        expires_at = values.get("expires_at", stored.expires_at)
        key, text = _clean(values.get("key", stored.key), values.get("text", stored.text), expires_at)
        _check_free(stored.scope, key, but=stored)
        Memory.objects.filter(pk=stored.pk).update(key=key)
        run_id = stored.run_id if text == stored.text else None
        return _put(stored.scope, key, text, expires_at, run_id, stored.version + 1)


def forget(memory: Memory) -> None:
    with writing(memory.scope):
        Memory.objects.filter(pk=memory.pk).delete()


def forget_all(scope: Scope) -> int:
    with writing(scope):
        return memories_in(scope).delete()[0]


@transaction.atomic
def remove_expired() -> None:
    """Everyone's. It waits for no row, and so cannot deadlock with a write."""
    expired = Memory.objects.filter(expires_at__lte=timezone.now())
    Memory.objects.filter(pk__in=expired.select_for_update(skip_locked=True).values("pk")).delete()


@contextmanager
def writing(scope: Scope) -> Iterator[None]:
    """One at a time for each owner, so that the limits hold and two spellings of a key stay one.

    Whoever needs a run's lock too takes this first, since deleting a briefing locks it before its runs.
    """
    with transaction.atomic():
        with connection.cursor() as cursor:
            lock = f"memories of {scope.owner_id}"
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])
        _briefing(scope).select_for_update(no_key=True).exists()  # Its deletion has to wait.
        Memory.objects.filter(owner=scope.owner_id, expires_at__lte=timezone.now()).delete()
        yield


def _briefing(scope: Scope) -> QuerySet[Briefing]:
    return Briefing.objects.filter(owner=scope.owner_id, pk=scope.briefing_id or 0)


def _put(
    scope: Scope, key: str, text: str, expires_at: datetime | None, run_id: int | None, version: int
) -> Memory:
    from core.memory.store import Store  # noqa: PLC0415 - most processes never need LangGraph

    Store().put(scope.namespace, key, {"text": text, "run": run_id, "version": version})
    # The store's own `ttl` counts from now, and would move the moment with every edit.
    written = Memory.objects.filter(**vars(scope), key=key)
    written.update(expires_at=expires_at, updated_at=timezone.now())
    return written.get()


def _clean(key: str, text: str, expires_at: datetime | None) -> tuple[str, str]:
    key, text = tidy_key(key), text.replace("\r\n", "\n").replace("\r", "\n").strip()
    faults = {
        "key": text_fault(key, MAX_KEY) if key else "Give the memory a key.",
        "text": text_fault(text, MAX_TEXT) if text else "Say what to remember.",
    }
    if expires_at and not timedelta(0) < expires_at - timezone.now() <= timedelta(days=MAX_DAYS):
        faults["expires_at"] = "Choose a time in the future, at most 100 years from now."
    if found := {name: fault for name, fault in faults.items() if fault}:
        raise ValidationError(found)
    return key, text


def _check_free(scope: Scope, key: str, but: Memory | None = None) -> None:
    if by_key(scope, key) not in (None, but):
        raise ValidationError({"key": "The agent has a memory with this key here already."})


def _check_room(scope: Scope) -> None:
    for memories, limit, whose in (
        (memories_in(scope), models.MAX_IN_SCOPE, "An agent can have {:,} memories for each briefing"),
        (memories_of(scope.owner_id), models.MAX_OF_OWNER, "A person's agents can have {:,} memories in all"),
    ):
        if memories.count() >= limit:
            raise Refused(f"The memory is full. {whose.format(limit)}. Forget or replace one.")
