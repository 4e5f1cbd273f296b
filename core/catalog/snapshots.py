"""Copies of the skills that never change, each named after its content."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from core.catalog.folders import open_regular
from core.catalog.skill_file import SKILL_FILE, Skill, SkillFile

KEEP_SECONDS = 7 * 24 * 3600
# File times are coarse: a file changed this recently may change again and keep its time.
SETTLE_NS = 2 * 10**9


def snapshot(skills: list[Skill], cache: Path) -> Path:
    target = cache / _digest(skills, lambda _, file: _source_hash(file))
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / ".lock").open("a") as lock:
        # Each call opens the file anew, so this holds between threads as well as processes.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.is_dir():
            target = _build(skills, cache)
        os.utime(target)
        _prune(cache)
    return target


def _digest(skills: list[Skill], hash_of: Callable[[Skill, SkillFile], str]) -> str:
    digest = hashlib.sha256()
    for skill in skills:
        depth = len(skill.path.parts) - 1
        files = [(file.path.parts[depth:], file.executable, hash_of(skill, file)) for file in skill.files]
        digest.update(ascii((skill.name, skill.text, files)).encode())
    return digest.hexdigest()[:20]


def _hash(path: Path) -> str:
    with open_regular(path, follow_link=False) as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


@lru_cache(maxsize=32768)
def _remembered_hash(file: SkillFile) -> str:
    return _hash(file.path)


def _source_hash(file: SkillFile) -> str:
    return _remembered_hash(file) if time.time_ns() - file.changed_ns > SETTLE_NS else _hash(file.path)


def _build(skills: list[Skill], cache: Path) -> Path:
    scratch = _clear_scratch(cache)
    scratch.mkdir()

    def copy_of(skill: Skill, file: SkillFile) -> Path:
        return scratch / skill.name / file.path.relative_to(skill.path.parent)

    for skill in skills:
        definition = scratch / skill.name / SKILL_FILE
        definition.parent.mkdir()
        definition.write_bytes(skill.text.encode())
        definition.chmod(0o644)
        for file in skill.files:
            _copy(file, copy_of(skill, file))
    for folder, _, _ in os.walk(scratch):
        Path(folder).chmod(0o755)

    # Named after what was copied, which an edit may have changed since it was listed.
    target = cache / _digest(skills, lambda skill, file: _hash(copy_of(skill, file)))
    if target.is_dir():
        shutil.rmtree(scratch)
    else:
        scratch.rename(target)
    return target


def _copy(file: SkillFile, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open_regular(file.path, follow_link=False) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    target.chmod(0o755 if file.executable else 0o644)


def _prune(cache: Path) -> None:
    for folder in cache.glob("[0-9a-f]*/"):
        if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
            # Moved first, so that a crash leaves no half of a snapshot under a whole one's name.
            shutil.rmtree(folder.rename(_clear_scratch(cache)))


def _clear_scratch(cache: Path) -> Path:
    scratch = cache / ".scratch"
    if scratch.exists():
        shutil.rmtree(scratch)
    return scratch
