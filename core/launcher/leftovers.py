"""Finding and ending the processes that an unclean stop left behind.

Only the holder of the home's SERVERS lock may end them. Recorded process ids are never trusted, since
after a reboot they name someone else's processes.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from core.launcher.console import LaunchError
from core.launcher.home import Home

# In the environment of every process that is started for a home, with the home's identity as its value.
MARK = "READYROOM_STARTED_FOR"


def is_postgres(process: psutil.Process, home: Home) -> bool:
    """Postgres writes its title over its environment, but has its cluster's name in the title."""
    return process.name() == "postgres" and home.identity in " ".join(process.cmdline())


def is_redis(process: psutil.Process, home: Home) -> bool:
    """Redis too loses its environment, but stays in the folder that it was started in."""
    folder = Path(f"/proc/{process.pid}/cwd")
    return process.name() == "redis-server" and folder.samefile(home.path / "launcher")


def belongs(process: psutil.Process, home: Home) -> bool:
    return (
        is_postgres(process, home) or is_redis(process, home) or process.environ().get(MARK) == home.identity
    )


def find(home: Home, test: Callable[[psutil.Process, Home], bool] = belongs) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied, OSError):
            process = psutil.Process(pid)
            if pid != os.getpid() and test(process, home):
                found.append(process)
    return found


def end(home: Home, test: Callable[[psutil.Process, Home], bool] = belongs) -> None:
    deadline = time.monotonic() + 30
    killed: set[psutil.Process] = set()
    # Look again each time round: a supervisor may have started another before it died. And wait for
    # each to be quite dead, since one that is dying no longer matches but still holds its port.
    while remaining := {*find(home, test), *filter(is_alive, killed)}:
        if time.monotonic() > deadline:
            raise LaunchError(f"Processes of an earlier start will not end: {[p.pid for p in remaining]}.")
        for process in remaining:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        killed = remaining
        time.sleep(0.02)


def is_alive(process: psutil.Process) -> bool:
    try:
        # The first thread turns zombie while the others still hold the process's files.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False
