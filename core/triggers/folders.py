"""What a watch sees of a folder: a line for each file in it and below it, with its size and time."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from core.files import disk
from core.files.access import files_of
from core.files.tree import Entry, Tree, join
from core.lib.errors import Refused
from core.triggers.lines import Difference, Sieve, Sight, counted, lines_of

MOUNT = "/data"
MAX_ENTRIES = 50_000


def named(typed: str) -> str:
    """As briefings name it. `inbox/` is `/data/inbox`."""
    path = typed.removeprefix(MOUNT) if f"{typed}/".startswith(f"{MOUNT}/") else typed.removeprefix("./")
    return join(MOUNT, *disk.split(path))


def look(owner_id: int, target: str, sieve: Sieve) -> Sight:
    tree, top = files_of(owner_id), target.removeprefix(MOUNT).lstrip("/")
    try:
        with tree.folder(disk.split(top)) as held:
            touched = os.fstat(held).st_ctime
        found = list(islice(_walk(tree, top, sieve), MAX_ENTRIES + 1))
    except (FileNotFoundError, NotADirectoryError):
        raise Refused(f"{target} is not a folder among your files. Links are not followed.") from None
    except OSError as error:
        raise Refused(f"{target} cannot be read: {error.strerror}.") from error
    if len(found) > MAX_ENTRIES:
        raise Refused(f"A watch compares up to {MAX_ENTRIES:,} files and folders, and {target} has more.")
    files = (entry for entry, _ in found if entry.kind == "file" and sieve.keeps(_label(entry)))
    lines = sorted(f"{_label(entry)}\t{entry.size}\t{entry.changed_at}" for entry in files)
    # Unlike a file's own time, no copy or move can carry this one over from the past.
    touched = max([touched, *(status.st_ctime for _, status in found)])
    return Sight("\n".join(lines), datetime.fromtimestamp(touched, UTC))


def _walk(tree: Tree, top: str, sieve: Sieve) -> Iterator[tuple[Entry, os.stat_result]]:
    folders = [top]
    while folders:
        folder = folders.pop()
        with suppress(FileNotFoundError, NotADirectoryError):  # It has just been removed.
            shown = (name for name, _ in tree.scan(folder) if not name.startswith("."))
            for name, status in tree.statuses(folder, list(islice(shown, MAX_ENTRIES + 1))):
                entry, is_folder = Entry.of(join(folder, name), status), stat.S_ISDIR(status.st_mode)
                if not sieve.ignores(_label(entry) + "/" * is_folder):
                    folders += [entry.path] * is_folder
                    yield entry, status


def _label(entry: Entry) -> str:
    """A name with a line break or a tab in it must not pass for two."""
    path = f"{MOUNT}/{entry.label}"
    return json.dumps(path, ensure_ascii=False) if min(path) < " " else path


def difference(before: str, after: str) -> Difference:
    old, new = ({line.partition("\t")[0]: line for line in lines_of(text)} for text in (before, after))
    paths = {
        "added": [path for path in new if path not in old],
        "changed": [path for path in new if old.get(path, new[path]) != new[path]],
        "removed": [path for path in old if path not in new],
    }
    return Difference(
        counted("file", **{what: len(each) for what, each in paths.items()}),
        "\n".join(f"{what}\t{path}" for what, each in paths.items() for path in each),
        only_removals=not (paths["added"] or paths["changed"]),
    )
