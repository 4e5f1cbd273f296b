"""Why pip last refused a skill's requirements. The worker notes it, and the skill's page shows it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings


def _path(requirements: Sequence[str]) -> Path:
    name = hashlib.sha256("\n".join(requirements).encode()).hexdigest()[:20]
    return settings.HOME / "cache" / "install-failures" / name


def read(requirements: Sequence[str]) -> str:
    try:
        return _path(requirements).read_text("utf-8", errors="replace")
    except OSError:
        return ""


def note(requirements: Sequence[str], cause: str) -> None:
    """With no cause: they have been installed."""
    path = _path(requirements)
    if cause:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(cause, "utf-8")
    else:
        path.unlink(missing_ok=True)
