"""What one SKILL.md says, by the Agent Skills specification (https://agentskills.io/specification)."""

import sys
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import yaml

from core.catalog import frontmatter
from core.catalog.frontmatter import Fields, Value, line_of, text_of
from core.catalog.problems import Findings, Problem, Unreadable, errors_in, nearest, printable, quoted

SKILL_FILE = "SKILL.md"
KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
MAX_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}


@dataclass(frozen=True)
class SkillFile:
    """A file that goes with SKILL.md."""

    path: Path
    size: int
    changed_ns: int
    inode: int
    executable: bool


@dataclass(frozen=True, kw_only=True)
class Skill:
    name: str
    description: str = ""
    path: Path  # Its SKILL.md.
    bundled: bool = False
    problems: tuple[Problem, ...] = ()
    # SKILL.md as plain UTF-8 and strict YAML, which is all that deepagents reads.
    text: str = field(default="", repr=False)
    files: tuple[SkillFile, ...] = field(default=(), repr=False)
    packages: tuple[str, ...] = ()  # From its requirements.txt.

    @property
    def unusable(self) -> str:
        """Why agents do not get this skill; empty if they do."""
        return errors_in(self.problems)


def broken_skill(folder: Path, path: Path, bundled: bool, fault: Unreadable) -> Skill:
    problem = Problem(path, fault.line, str(fault))
    return Skill(name=_name_from(folder), path=path, bundled=bundled, problems=(problem,))


@lru_cache(maxsize=1024)
def parse_skill(path: Path, bundled: bool, content: bytes) -> Skill:
    findings = Findings(path)
    try:
        fields, body = frontmatter.parse(content, findings)
    except Unreadable as fault:
        return broken_skill(path.parent, path, bundled, fault)

    for key, value in fields.items():
        if key not in KEYS:
            guess = f" Did you mean {match!r}?" if (match := nearest(key, KEYS)) else ""
            findings.warn(value.line, f"{quoted(key)} is not in the specification, and is ignored.{guess}")
    texts = {
        "name": _name(fields, findings),
        "description": " ".join(text_of(fields, "description", findings).split()),
        "license": text_of(fields, "license", findings),
        "compatibility": text_of(fields, "compatibility", findings),
        "allowed-tools": _allowed_tools(fields, findings),
    }
    if not texts["description"]:
        findings.error(line_of(fields, "description"), "Add a description: what it does, and when to use it.")
    for key, limit in MAX_LENGTHS.items():
        if (length := len(texts[key])) > limit:
            findings.error(line_of(fields, key), f"{key!r} has {length} characters. The limit is {limit}.")

    head = texts | {"metadata": _metadata(fields.get("metadata"), findings)}
    strict = yaml.safe_dump(
        {key: value for key, value in head.items() if value},
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
    return Skill(
        name=texts["name"],
        description=texts["description"],
        path=path,
        bundled=bundled,
        problems=findings.problems,
        text=f"---\n{strict}---\n\n{body}\n",
    )


def _name_from(folder: Path) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", printable(folder.name))


def _name(fields: Fields, findings: Findings) -> str:
    name = _name_from(findings.path.parent)
    stated = unicodedata.normalize("NFC", text_of(fields, "name", findings))
    line = line_of(fields, "name")
    if not stated:
        findings.warn(line, f"Add 'name: {name}'. The specification requires it.")
    elif stated != name:
        findings.error(line, f"The name {quoted(stated)} must be the same as the folder's, {quoted(name)}.")
    words = name.split("-")
    if not all(word and all((c.isalpha() and c.islower()) or c.isdigit() for c in word) for word in words):
        rule = "Use lower-case letters, digits and single hyphens between them."
        findings.error(line, f"{quoted(name)} cannot be the name of a skill or its folder. {rule}")
    return name


def _allowed_tools(fields: Fields, findings: Findings) -> str:
    value = fields.get("allowed-tools")
    if value and isinstance(value.data, list):
        return " ".join(text_of({"allowed-tools": item}, "allowed-tools", findings) for item in value.data)
    return text_of(fields, "allowed-tools", findings)


def _metadata(value: Value | None, findings: Findings) -> dict[str, str]:
    if value is None or not value.data:
        return {}
    entries = value.data if isinstance(value.data, dict) else {}
    texts = {key: entry.data for key, entry in entries.items() if isinstance(entry.data, str)}
    if not entries or len(texts) < len(entries):
        findings.warn(value.line, "'metadata' holds 'key: text' pairs. Anything else in it is ignored.")
    return texts
