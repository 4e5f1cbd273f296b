"""Putting files on the disk, and seeing what is there."""

import io
import os
import zipfile
from urllib.parse import urlencode

ODD_NAMES = ["보고서 (최종).pdf", "Übersicht 50%.csv", "a#b?.txt", "%41+&=;.txt", "<b>'x'.txt"]


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def held(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def at(url, path, **more):
    return f"{url}?{urlencode({'path': path, **more}, doseq=True, errors='surrogateescape')}"


def leave_traps(folder, outside):
    """What an agent may leave: links that point out of its volume, and a named pipe."""
    fill(outside, {"secret.txt": "the secret"})
    (folder / "link.txt").symlink_to(outside / "secret.txt")
    (folder / "door").symlink_to(outside)
    os.mkfifo(folder / "pipe.txt")


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist() if not name.endswith("/")}
