"""One holder advances a run at a time.

The holder is a host, which has one worker process. So a lease in this host's name that this process
is not using was left by a crash, and is free at once; another host's is free when it expires.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from core.runs.models import Run
from core.runs.state import Ended, change, locked, settle

TERM = timedelta(seconds=20)
# How long a wake-up's own task has before the sweep steps in.
GRACE = timedelta(seconds=0.5)

_lock = threading.Lock()
_in_hand: set[int] = set()


@contextmanager
def in_hand(run_id: int) -> Iterator[bool]:
    """Whether this thread is the only one in the process that has the run."""
    with _lock:
        alone = run_id not in _in_hand
        _in_hand.add(run_id)
    try:
        yield alone
    finally:
        if alone:
            with _lock:
                _in_hand.discard(run_id)


def _mine() -> list[int]:
    with _lock:
        return list(_in_hand)


def claim(run_id: int) -> bool:
    """Take the step that is owed, if one is. A wake-up from here on makes the run due again."""
    with locked(run_id) as run:
        now = timezone.now()
        theirs = run.holder not in ("", settings.HOST_NAME) and run.held_until and run.held_until > now
        if run.is_finished or theirs or not (run.due_at or run.holder):
            return False
        change(
            run,
            holder=settings.HOST_NAME,
            held_until=now + TERM,
            due_at=None,
            status=Run.Status.RUNNING,
            started_at=run.started_at or now,
            activity="",
        )
        settle(run)
    return True


@contextmanager
def held(run_id: int) -> Iterator[Run]:
    """The run's lock, for the holder only."""
    with locked(run_id) as run:
        if run.holder != settings.HOST_NAME:
            raise Ended
        yield run


def release(run_id: int) -> None:
    with locked(run_id) as run:
        if run.holder == settings.HOST_NAME:
            change(run, holder="", held_until=None)
            settle(run)


def is_due(run_id: int) -> bool:
    return Run.objects.filter(pk=run_id, holder="").exclude(due_at=None).exists()


def renew() -> None:
    now = timezone.now()
    for run_id in _mine():
        aging = Run.objects.filter(pk=run_id, holder=settings.HOST_NAME, held_until__lt=now + TERM * 0.75)
        aging.update(held_until=now + TERM)


def owed() -> list[int]:
    """Runs whose wake-up was lost or whose holder died."""
    now = timezone.now()
    runs = Run.objects.filter(
        Q(holder="", due_at__lt=now - GRACE) | Q(holder=settings.HOST_NAME) | Q(held_until__lt=now),
        status__in=[Run.Status.PENDING, Run.Status.RUNNING],
    )
    return list(runs.exclude(pk__in=_mine()).order_by("id").values_list("id", flat=True))
