"""The text of an agent or a skill: reading it, and checking it before it is saved."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from django.conf import settings

from core.catalog import frontmatter
from core.catalog.agent_file import Agent, parse_agent
from core.catalog.agents import all_agents
from core.catalog.folders import MAX_DEFINITION_BYTES, read_definition
from core.catalog.problems import Findings, Problem, Unreadable, printable, quoted
from core.catalog.skill_file import SKILL_FILE, Skill, parse_skill
from core.catalog.skills import all_skills

Definition = Agent | Skill


@dataclass(frozen=True)
class Kind:
    noun: str
    everything: Callable[[], Sequence[Definition]]
    parse: Callable[[Path, bool, bytes], Definition]
    layout: str

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    @property
    def folder(self) -> Path:
        return settings.HOME / self.plural

    @property
    def bundled_folder(self) -> Path:
        return settings.BASE_DIR / self.plural

    def path_for(self, name: str) -> Path:
        return self.folder / self.layout.format(name.replace("/", " "))

    def is_bundled(self, name: str) -> bool:
        return os.path.lexists(self.bundled_folder / self.layout.format(name))

    def find(self, name: str, file: str = "") -> Definition | None:
        """`file` tells apart two agents that claim one name."""
        namesakes = (each for each in self.everything() if each.name == name)
        return next((each for each in namesakes if file in ("", printable(each.path.name))), None)


AGENT = Kind("agent", all_agents, parse_agent, "{}.md")
SKILL = Kind("skill", all_skills, parse_skill, f"{{}}/{SKILL_FILE}")


def source_of(definition: Definition) -> str:
    """Empty where the file cannot be read, which the definition's problems then say."""
    try:
        content = read_definition(definition.path, follow_link=isinstance(definition, Agent))
    except Unreadable:
        return ""
    return plain(content.decode("utf-8-sig", errors="replace"))


def plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:16]


def stated_name(content: bytes) -> tuple[str, int]:
    """The frontmatter's name and its line. Raises `Unreadable`."""
    findings = Findings(Path())
    fields, _ = frontmatter.parse(content, findings)
    name = unicodedata.normalize("NFC", frontmatter.text_of(fields, "name", findings))
    return name, frontmatter.line_of(fields, "name")


def examine(kind: Kind, source: str, current: Definition | None) -> Definition:
    """What `source` would be, at the path it would have, if saved over `current` or as a new one."""
    content = source.encode()[: MAX_DEFINITION_BYTES + 1]
    try:
        name, line = stated_name(content)
    except Unreadable:
        return kind.parse(kind.path_for("unnamed"), False, content)
    name = name or (current.name if current else "")
    if kind is AGENT:
        name = name.lower()
    is_same = current is not None and current.name == name
    in_place = current and is_same and not current.bundled and kind is AGENT
    found = kind.parse(
        current.path if current and in_place else kind.path_for(name or "unnamed"), False, content
    )

    fault = ""
    if not name:
        fault = f"Add a name, such as 'name: my-{kind.noun}'."
    elif not is_same and kind.find(name):
        fault = f"The name {quoted(name)} is taken. Choose another, or open that {kind.noun} and edit it."
    return replace(found, problems=(Problem(found.path, line, fault), *found.problems)) if fault else found
