"""The worker's threads for checks, so that a slow site or a large folder holds up no tick."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.utils import timezone

from core.lib import db
from core.triggers import checks, commands

log = logging.getLogger(__name__)

_threads = ThreadPoolExecutor(8, "check")
_lock = threading.Lock()
_in_hand: set[object] = set()


def send_out() -> None:
    """Start whatever is owed, and return at once."""
    for pk in checks.owed().order_by("id").values_list("pk", flat=True):
        _submit(pk, partial(checks.carry_out, pk))
    _submit("errands", lambda: commands.clear_away(timezone.now()))


def _submit(key: object, chore: Callable[[], None]) -> None:
    with _lock:
        if key in _in_hand:
            return
        _in_hand.add(key)
    _threads.submit(_do, key, chore)


def _do(key: object, chore: Callable[[], None]) -> None:
    try:
        with db.borrowed():
            chore()
    except Exception as error:
        log.warning(
            "A check is left for the sweep: %s", error, exc_info=not isinstance(error, db.DATABASE_AWAY)
        )
    finally:
        _in_hand.discard(key)
