"""Where definitions are kept, and how their files are opened."""

import os
import stat
from io import BufferedReader
from pathlib import Path

from django.conf import settings

from core.catalog.problems import Unreadable

MAX_DEFINITION_BYTES = 256 * 1024


def folders(kind: str) -> list[tuple[Path, bool]]:
    """Each folder of `kind`, and whether it is the bundled one. The later wins."""
    return [(settings.BASE_DIR / kind, True), (settings.HOME / kind, False)]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less the leavings of editors and file managers."""
    try:
        return sorted(path for path in folder.iterdir() if not is_clutter(path.name))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Unreadable(1, f"This folder cannot be read: {error.strerror}.") from error


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name in ("__pycache__", "__MACOSX")


def open_regular(path: Path, *, follow_link: bool) -> BufferedReader:
    # Without O_NONBLOCK, opening a named pipe waits for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | (0 if follow_link else os.O_NOFOLLOW))
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "it is not a regular file", str(path))
    return os.fdopen(descriptor, "rb")


def read_definition(path: Path, *, follow_link: bool) -> bytes:
    """The file's bytes: one more than the limit at most, which `frontmatter.parse` refuses."""
    try:
        with open_regular(path, follow_link=follow_link) as file:
            return file.read(MAX_DEFINITION_BYTES + 1)
    except OSError as error:
        raise Unreadable(1, f"This file cannot be read: {error.strerror}.") from error
