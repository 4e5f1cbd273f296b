"""Reading a user's folder, which their agents write to as well.

An agent may swap any name for a link at any moment. So a path is never checked and then used:
it is walked one name at a time, each opened relative to the last, with links refused by the kernel.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from django.conf import settings

from core.files.ownership import sandbox_user
from core.lib.errors import Refused

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
PARTIAL = ".upload-in-progress-"
KINDS = {stat.S_IFDIR: "folder", stat.S_IFREG: "file", stat.S_IFLNK: "link"}


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str  # folder, file, link or special
    size: int
    changed_at: datetime | None


def user_folder(user_id: int) -> Path:
    """Made on first use, and writable by the user's agents."""
    path = settings.HOME / "users" / str(user_id)
    if not path.is_dir():
        path.mkdir(parents=True, exist_ok=True)
        os.chown(path, *sandbox_user())
    return path


def split(path: str) -> list[str]:
    names = [name for name in path.split("/") if name]
    if any(name in (".", "..") or "\0" in name for name in names):
        raise Refused("A path cannot have '.', '..' or a NUL character in it.")
    return names


@contextmanager
def opened_folder(user_id: int, names: Sequence[str]) -> Iterator[int]:
    # The folder itself is out of agents' reach, so the operator may make it a link to elsewhere.
    folder = os.open(user_folder(user_id), os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            parent, folder = folder, os.open(name, FOLDER, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


@contextmanager
def located(user_id: int, path: str) -> Iterator[tuple[int, str]]:
    """The open folder that holds `path`, and its name there."""
    if not (names := split(path)):
        raise Refused("No file is named.")
    with opened_folder(user_id, names[:-1]) as folder:
        yield folder, names[-1]


def names_in(folder: int) -> list[str]:
    """Folders first. It asks for nothing that the directory does not hold itself, so it is quick."""
    with os.scandir(folder) as found:
        keys = [(not each.is_dir(follow_symlinks=False), each.name.casefold(), each.name) for each in found]
    return [name for *_, name in sorted(keys) if not name.startswith(PARTIAL)]


def describe(folder: int, names: Sequence[str]) -> list[Entry]:
    entries = []
    for name in names:
        with suppress(FileNotFoundError):
            status = os.lstat(name, dir_fd=folder)
            kind = KINDS.get(stat.S_IFMT(status.st_mode), "special")
            entries.append(Entry(name, kind, status.st_size, _moment(status.st_mtime)))
    return entries


def open_file(user_id: int, path: str) -> BinaryIO:
    with located(user_id, path) as (folder, name):
        # Asked before, so that a pipe is not opened, and after, in case it became one meanwhile.
        if stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode):
            file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            if stat.S_ISREG(os.fstat(file).st_mode):
                return os.fdopen(file, "rb")
            os.close(file)
    raise Refused("Only a regular file can be downloaded, not a folder, a link or a pipe.")


def _moment(timestamp: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(timestamp, UTC)
    except (ValueError, OverflowError, OSError):
        return None  # `touch` can set any date
