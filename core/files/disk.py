"""Safe steps in a folder that agents write to.

An agent may swap any name for a link or a pipe at any moment. So a path is never checked and then used:
it is walked one name at a time, each opened relative to the last, with links refused by the kernel.
"""

import errno
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from core.files.ownership import sandbox_user
from core.lib.errors import Refused

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Holds on to whatever has the name, without opening it.
HANDLE = os.O_PATH | os.O_NOFOLLOW
PARTIAL = ".readyroom-partial-"
MAX_NAME_BYTES = 255
MAX_DEPTH = 100
PIECE = 2**20


def split(path: str) -> list[str]:
    names = [name for name in path.split("/") if name]
    if any(name in (".", "..") or "\0" in name for name in names):
        raise Refused("A path cannot have '.', '..' or a NUL character in it.")
    if any(len(os.fsencode(name)) > MAX_NAME_BYTES for name in names):
        raise Refused(f"A name can have up to {MAX_NAME_BYTES} bytes.")
    if len(names) > MAX_DEPTH:
        raise Refused(f"Folders can be nested up to {MAX_DEPTH} deep.")
    return names


@contextmanager
def opened(name: str | Path, flags: int, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def descend(root: Path, names: Sequence[str], *, make: bool = False) -> Iterator[int]:
    # The root's own name is out of agents' reach, so the operator may make it a link to elsewhere.
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            if make:
                with suppress(FileExistsError):
                    make_folder(folder, name)
            parent, folder = folder, os.open(name, FOLDER, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def by_descriptor(descriptor: int) -> Path:
    """A path to the very thing that is held, whatever has become of its name."""
    return Path(f"/proc/self/fd/{descriptor}")


def open_regular(folder: int, name: str) -> BinaryIO:
    with opened(name, HANDLE, folder) as handle:
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise Refused("This is not a regular file. Links are not followed, and pipes are not opened.")
        # Without O_NONBLOCK, an agent's lease on the file would hold us up.
        return os.fdopen(os.open(by_descriptor(handle), os.O_RDONLY | os.O_NONBLOCK), "rb")


def pieces_of(file: BinaryIO, size: int) -> Iterator[bytes]:
    """No more than `size`, though an agent may still be adding to the file. Closes it."""
    with file:
        while piece := file.read(min(PIECE, size - file.tell())):
            yield piece


def status(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def is_folder(folder: int, name: str) -> bool:
    return (found := status(folder, name)) is not None and stat.S_ISDIR(found.st_mode)


def make_folder(folder: int, name: str) -> None:
    os.mkdir(name, 0o755, dir_fd=folder)
    with opened(name, FOLDER, folder) as made:
        os.fchown(made, *sandbox_user())


def check_room(folder: int, name: str, *, replace: bool) -> None:
    if not replace and status(folder, name):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    if is_folder(folder, name):
        raise Refused("A folder has that name, and a folder is never replaced.")


def rename(source: int, old: str, target: int, new: str, *, replace: bool) -> None:
    check_room(target, new, replace=replace)
    if is_folder(source, old):
        if status(target, new):
            raise Refused("A file has that name, and a folder cannot replace it.")
        os.rename(old, new, src_dir_fd=source, dst_dir_fd=target)  # can displace only an empty folder
    elif replace:
        os.replace(old, new, src_dir_fd=source, dst_dir_fd=target)
    else:
        # Unlike a rename, this fails if the name has been taken since the check.
        os.link(old, new, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
        os.unlink(old, dir_fd=source)


@contextmanager
def staged(folder: int, pieces: Iterator[bytes], mode: int) -> Iterator[str]:
    """Writes a whole file, and lends it a hidden name from which to `rename` it."""
    partial = f"{PARTIAL}{uuid.uuid4().hex}"
    try:
        # With no name until it is whole, nothing is left even if this process is killed.
        descriptor = os.open(".", os.O_WRONLY | os.O_TMPFILE, 0o600, dir_fd=folder)
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:  # as on NFS
            raise
        descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fchown(descriptor, *sandbox_user())
            os.fchmod(descriptor, mode & 0o777)
            os.fsync(descriptor)
            if not os.fstat(descriptor).st_nlink:
                os.link(by_descriptor(descriptor), partial, dst_dir_fd=folder)
        yield partial
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial, dir_fd=folder)


def remove(folder: int, name: str) -> None:
    """A folder goes with all that is in it. A link goes, and what it points to stays.

    `shutil.rmtree` gives up on deep nesting and on read-only folders, and agents leave both.
    Here each inner folder is first lifted to the top, so that depth costs nothing.
    """
    if not _unlink_or_unlock(folder, name):
        return
    with opened(name, FOLDER, folder) as top:
        lifted = _empty(top, top)
        while lifted:
            inner = lifted.pop()
            with opened(inner, FOLDER, top) as held:
                lifted += _empty(held, top)
            os.rmdir(inner, dir_fd=top)
    os.rmdir(name, dir_fd=folder)


def _empty(folder: int, top: int) -> list[str]:
    lifted = []
    for name in os.listdir(folder):
        with suppress(FileNotFoundError):
            if _unlink_or_unlock(folder, name):
                spare = uuid.uuid4().hex
                os.rename(name, spare, src_dir_fd=folder, dst_dir_fd=top)
                lifted.append(spare)
    return lifted


def _unlink_or_unlock(folder: int, name: str) -> bool:
    """Whether it is a folder, which is then ours to enter and change."""
    try:
        os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        with opened(name, HANDLE | os.O_DIRECTORY, folder) as handle:
            by_descriptor(handle).chmod(0o700)
        return True
    return False
