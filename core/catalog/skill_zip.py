"""A skill as a zip, read as archivers on every system write one."""

import io
import re
import stat
import unicodedata
import zlib
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from core.catalog.folders import is_clutter
from core.catalog.problems import printable, quoted
from core.catalog.skill_file import SKILL_FILE, Skill
from core.catalog.skills import MAX_SKILL_BYTES, TOO_BIG, is_too_big
from core.catalog.sources import source_of
from core.lib.errors import Refused

WINDOWS_CLUTTER = ("thumbs.db", "desktop.ini")
ENCRYPTED = 1
Members = dict[PurePosixPath, ZipInfo]


def unpack(archive: IO[bytes], target: Path) -> str:
    """Write the one skill in `archive` into `target`. Returns its folder's name, if it had one."""
    if archive.seek(0, io.SEEK_END) > MAX_SKILL_BYTES:
        raise Refused(TOO_BIG)
    try:
        # macOS writes UTF-8 names without marking them as such.
        with ZipFile(archive, metadata_encoding="utf-8") as zipped:
            members = _members(zipped)
            main = _skill_file(members)
            inside = {
                PurePosixPath(SKILL_FILE) if path == main else path.relative_to(main.parent): member
                for path, member in members.items()
                if path.is_relative_to(main.parent)
            }
            _check(inside)
            for path, member in inside.items():
                with zipped.open(member) as packed:
                    _write(target, path, packed.read(member.file_size + 1), member)
    except UnicodeDecodeError:
        raise Refused(
            "A file name in the zip is not UTF-8. Rename files with accents, or zip with UTF-8 names."
        ) from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise Refused(f"This is not a zip file, or it is damaged: {error}") from error
    return main.parent.name


def pack(skill: Skill) -> bytes:
    archive = io.BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
        zipped.writestr(f"{skill.name}/{SKILL_FILE}", source_of(skill))
        for file in skill.files:
            zipped.write(file.path, f"{skill.name}/{printable(file.path.relative_to(skill.path.parent))}")
    return archive.getvalue()


def _members(zipped: ZipFile) -> Members:
    members: Members = {}
    for member in zipped.infolist():
        name = unicodedata.normalize("NFC", member.filename.replace("\\", "/"))
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", name):
            raise Refused(f"{quoted(name)} in the zip leads out of the skill's folder.")
        is_folder = name.endswith("/") or not path.name
        if is_folder or path.name.lower() in WINDOWS_CLUTTER or any(map(is_clutter, path.parts)):
            continue
        if members.setdefault(path, member) is not member:
            raise Refused(f"{quoted(name)} is in the zip twice.")
    return members


def _skill_file(members: Members) -> PurePosixPath:
    found = [path for path in members if path.name.lower() in ("skill.md", "skill.md.txt")]
    if not found:
        raise Refused(f"The zip has no {SKILL_FILE}. Zip the skill's folder, or all that is in it.")
    top = min(found, key=lambda path: len(path.parts))
    # One that lies deeper within the skill is only a file of it.
    if others := [path for path in found if path != top and top.parent not in path.parent.parents]:
        raise Refused(
            f"The zip has more than one skill: {quoted(str(top))} and {quoted(str(others[0]))}. "
            "Zip each by itself."
        )
    return top


def _check(members: Members) -> None:
    size = sum(member.file_size for member in members.values())
    if is_too_big(size, len(members) - 1, max(len(path.parts) for path in members)):
        raise Refused(TOO_BIG)
    for path, member in members.items():
        if stat.S_ISLNK(member.external_attr >> 16):
            raise Refused(f"{quoted(str(path))} in the zip is a link. Put the file itself in its place.")
        if member.flag_bits & ENCRYPTED:
            raise Refused("The zip has a password. Make it again without one.")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Refused("The zip uses an unusual compression. Make it again with the usual one, Deflate.")


def _write(target: Path, path: PurePosixPath, content: bytes, member: ZipInfo) -> None:
    file = target / path
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise Refused(f"{quoted(str(path))} in the zip cannot be unpacked: {error.strerror}.") from error
    # A zip made on Windows has no execute bits.
    is_program = member.external_attr >> 16 & 0o111 or content.startswith(b"#!")
    file.chmod(0o755 if is_program else 0o644)
