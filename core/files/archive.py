"""Several files as one zip, made while it is sent."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from core.files import disk
from core.files.tree import Entry, Tree, readable

EARLIEST, LATEST = datetime(1980, 1, 1, tzinfo=UTC), datetime(2107, 1, 1, tzinfo=UTC)


class Outbox(io.RawIOBase):
    """It cannot seek, so `zipfile` writes strictly in order."""

    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, piece: Any) -> int:
        self._held += piece
        return len(piece)

    def take(self) -> bytes:
        taken, self._held = bytes(self._held), bytearray()
        return taken


def packed(tree: Tree, entries: Sequence[Entry], within: str) -> Iterator[bytes]:
    """Named from the folder `within`. A file that cannot be read breaks the download off."""
    outbox = Outbox()
    with zipfile.ZipFile(outbox, "w") as archive:
        for entry in entries:
            # Windows would take a backslash for a folder, and `..\` for the way out.
            name = readable(entry.path.removeprefix(within)).strip("/").replace("\\", "_")
            if entry.kind == "folder" and name:
                archive.mkdir(name, 0o755)
            elif entry.kind == "file":
                moment = min(max(entry.changed_at or EARLIEST, EARLIEST), LATEST)
                member = zipfile.ZipInfo(name, moment.timetuple()[:6])
                member.file_size, member.external_attr = entry.size or 0, 0o100644 << 16
                member.compress_type = zipfile.ZIP_DEFLATED
                with tree.open(entry.path) as file, archive.open(member, "w") as inside:
                    for piece in disk.pieces_of(file, entry.size or 0):
                        inside.write(piece)
                        yield outbox.take()
    yield outbox.take()
