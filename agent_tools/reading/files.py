"""Reading a file in the sandbox."""

import os
import stat
import unicodedata
from difflib import get_close_matches
from pathlib import Path

from agent_tools.reading import Unreadable, documents

MAX_BYTES = 200 * 2**20


def read(path: Path, pages: str = "") -> str:
    try:
        return documents.convert(_content(path), pages)
    except Unreadable as refusal:
        raise Unreadable(f"{path}: {refusal}") from refusal


def _content(path: Path) -> bytes:
    try:
        path = path if path.exists() else _meant(path)
        facts = path.stat()
        if stat.S_ISDIR(facts.st_mode):
            raise Unreadable("It is a folder. List it with ls.")
        if not stat.S_ISREG(facts.st_mode):
            raise Unreadable("It is a pipe, socket or device, not a file.")
        if facts.st_size > MAX_BYTES:
            raise Unreadable(f"It is larger than the limit of {MAX_BYTES // 2**20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from error


def _meant(path: Path) -> Path:
    """macOS saves `Ü` as two characters, and a model types it as one."""
    entries = path.parent.iterdir() if path.parent.is_dir() else ()
    names = {
        unicodedata.normalize("NFC", entry.name): entry for entry in entries if os.access(entry, os.F_OK)
    }
    if found := names.get(unicodedata.normalize("NFC", path.name)):
        return found
    near = get_close_matches(path.name, names, 1)
    raise Unreadable("There is no such file." + (f" Did you mean {names[near[0]]}?" if near else ""))
