"""Installing the system's programs that are missing."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from core.launcher import postgres
from core.launcher.console import LaunchError, progress


@dataclass(frozen=True)
class Package:
    title: str
    debian_name: str
    is_present: Callable[[], object]
    # Debian starts a system-wide server of this name, which Readyroom has no use for.
    service: str = ""


PACKAGES = {
    "postgres": Package(
        f"the PostgreSQL server ({postgres.OLDEST} or later)", "postgresql", postgres.installed, "postgresql"
    ),
    "redis": Package("Redis", "redis-server", lambda: shutil.which("redis-server"), "redis-server"),
    "chromium": Package("Chromium", "chromium", lambda: shutil.which("chromium")),
}
SERVICES = Path("/etc/init.d")


def require(names: Iterable[str]) -> None:
    missing = [PACKAGES[name] for name in names if not PACKAGES[name].is_present()]
    if not missing:
        return
    titles = " and ".join(package.title for package in missing)
    if not shutil.which("apt-get"):
        raise LaunchError(f"Install {titles} with this system's package manager, then run this again.")
    install = ["apt-get", "install", "-y", "--no-install-recommends", *(p.debian_name for p in missing)]
    advice = f"Readyroom needs {titles}. Run this, then try again:\n    sudo {' '.join(install)}"
    sudo = [] if os.getuid() == 0 else ["sudo"]
    if sudo and not (shutil.which("sudo") and _agrees(f"Install {titles} with sudo apt-get?")):
        raise LaunchError(advice)

    progress(f"Installing {titles}...")
    # A service that was here before is somebody's, and is left alone.
    new_services = [p.service for p in missing if p.service and not (SERVICES / p.service).exists()]
    _as_root(sudo, "apt-get", "update", "-qq")  # One broken source fails this, and need not stop the install.
    said = _as_root(sudo, *install)
    if not all(package.is_present() for package in missing):
        raise LaunchError(f"{said[-2000:].strip()}\n{advice}")
    for service in new_services:
        _as_root(sudo, "invoke-rc.d", service, "stop")
        _as_root(sudo, "update-rc.d", service, "disable")


def _agrees(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _as_root(sudo: list[str], *command: str) -> str:
    path = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    return subprocess.run(
        [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ).stdout
