"""The Celery worker: its one task, and the sweep that runs beside it."""

import fcntl
import gc
import os
import sys
from contextlib import suppress
from typing import Any

from celery import shared_task, signals
from django.conf import settings

from core.catalog.model_names import default_model
from core.coordinator import steps
from core.coordinator.graph import graph_for
from core.lib.errors import Refused
from core.llm import calls, providers
from core.runs.state import ADVANCE_TASK
from core.tasks.sweep import Sweep


@shared_task(name=ADVANCE_TASK)
def advance(run_id: int) -> None:
    steps.advance(run_id)


@signals.worker_init.connect
def start(**_: Any) -> None:
    _be_the_only_worker()
    Sweep().start()
    providers.warm()
    with suppress(Refused):
        graph_for(calls.profile(default_model()))
    gc.freeze()


@signals.worker_shutting_down.connect
def stop(**_: Any) -> None:
    """Celery would wait for model calls that may take minutes. A step is safe to drop at any point."""
    os._exit(0)


def _be_the_only_worker() -> None:
    """Leases and sandboxes are in the host's name, and a new worker takes them over at once."""
    lock = os.open(settings.HOME / f"worker-{settings.HOST_NAME}.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"Host {settings.HOST_NAME!r} has a worker already. Give this one its own READYROOM_HOST.")
