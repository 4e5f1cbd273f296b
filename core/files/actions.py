"""Changing a user's folder."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings

from core.files.access import PARTIAL, located
from core.files.ownership import sandbox_user
from core.lib.errors import Refused


def check_size(size: int) -> None:
    if size > settings.MAX_UPLOAD_MB * 2**20:
        raise Refused(f"A file can have up to {settings.MAX_UPLOAD_MB:,} MB (READYROOM_MAX_UPLOAD_MB).")


def store(user_id: int, path: str, pieces: Iterable[bytes], *, replace: bool = False) -> None:
    """The file appears whole or not at all. Unless told to `replace`, raises FileExistsError."""
    with located(user_id, path) as (folder, name):
        if not replace:
            _check_free(folder, name)
        partial = f"{PARTIAL}{uuid.uuid4().hex}"
        try:
            _write(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), pieces)
            if replace:
                os.replace(partial, name, src_dir_fd=folder, dst_dir_fd=folder)
            else:
                # Unlike a rename, this fails if the name was taken while we wrote.
                os.link(partial, name, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial, dir_fd=folder)


def delete(user_id: int, path: str) -> None:
    """A folder goes with all that is in it. A link goes, and what it points to stays."""
    with located(user_id, path) as (folder, name):
        if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            os.unlink(name, dir_fd=folder)
            return
        try:
            shutil.rmtree(name, dir_fd=folder)
        except RecursionError:
            raise Refused("The folder is nested too deeply to delete from here.") from None


def _check_free(folder: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.lstat(name, dir_fd=folder)
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))


def _write(descriptor: int, pieces: Iterable[bytes]) -> None:
    with os.fdopen(descriptor, "wb") as file:
        os.fchown(descriptor, *sandbox_user())
        for piece in pieces:
            check_size(file.tell() + len(piece))
            file.write(piece)
        file.flush()
        os.fsync(descriptor)
