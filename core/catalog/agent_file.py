"""What one agent file says."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agent_tools import grants
from core.catalog import frontmatter, mcp_servers, model_names
from core.catalog.frontmatter import Fields, Value, line_of, text_of, words_of
from core.catalog.network import read_network
from core.catalog.problems import (
    Findings,
    Problem,
    Unreadable,
    errors_in,
    nearest,
    printable,
    quoted,
    unknown,
)
from core.catalog.volumes import Volume, read_volumes

KEYS = ("name", "description", "model", "tools", "memory", "volumes", "network", "mcp", "packages")
TOOLS = tuple(grant for grant in grants.TOOLS_BY_GRANT if grant != "memory")  # which has a key of its own
RESERVED_NAMES = ("coordinator", "all", "human", "user")
NAME = re.compile(r"[a-z0-9]([a-z0-9_-]{0,62}[a-z0-9])?")
NAME_LINE = re.compile(rb"""^name:[ \t]*["']?([\w-]+)""", re.MULTILINE)
BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


@dataclass(frozen=True, kw_only=True)
class Agent:
    name: str
    description: str = ""
    prompt: str = ""
    model: str = ""  # Empty: the run's.
    tools: tuple[str, ...] = ()
    memory: bool = False
    volumes: tuple[Volume, ...] = ()
    network: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()
    path: Path
    bundled: bool = False
    problems: tuple[Problem, ...] = ()
    model_line: int = 1
    mcp_line: int = 1

    @property
    def model_problem(self) -> Problem | None:
        """Not among `problems`, which are cached: keys come and go while the file stays the same."""
        cause = model_names.problem(self.model) if self.model else ""
        return Problem(self.path, self.model_line, cause) if cause else None

    @property
    def setting_problems(self) -> tuple[Problem, ...]:
        """What the file asks for and the installation lacks."""
        cause = mcp_servers.problem(self.mcp) if self.mcp else ""
        found = (self.model_problem, Problem(self.path, self.mcp_line, cause) if cause else None)
        return tuple(problem for problem in found if problem)

    @property
    def unusable(self) -> str:
        """Why this agent cannot be dispatched; empty if it can."""
        if errors := errors_in(self.problems):
            return errors
        return " ".join(problem.message for problem in self.setting_problems)


def broken_agent(path: Path, bundled: bool, fault: Unreadable, content: bytes = b"") -> Agent:
    # It keeps the name it was meant to have, so that it still stands in front of a bundled namesake.
    stated = NAME_LINE.search(content)
    name = stated[1].decode().lower() if stated else _name_from(path)
    return Agent(name=name, path=path, bundled=bundled, problems=(Problem(path, fault.line, str(fault)),))


@lru_cache(maxsize=1024)
def parse_agent(path: Path, bundled: bool, content: bytes) -> Agent:
    findings = Findings(path)
    try:
        fields, prompt = frontmatter.parse(content, findings)
    except Unreadable as fault:
        return broken_agent(path, bundled, fault, content)

    for key, value in fields.items():
        if key in KEYS:
            continue
        if nearest(key, KEYS):
            findings.error(value.line, unknown("key", key, KEYS))
        else:
            findings.warn(value.line, f"{quoted(key)} is ignored. The keys are: {', '.join(KEYS)}.")
    description = " ".join(text_of(fields, "description", findings).split())
    if not description:
        findings.warn(line_of(fields, "description"), "Add a description: the coordinator chooses by it.")
    if not prompt:
        findings.error(1, "The prompt is empty. Write it below the frontmatter.")
    return Agent(
        name=_name(fields, findings),
        description=description,
        prompt=prompt,
        model=text_of(fields, "model", findings),
        model_line=line_of(fields, "model"),
        tools=_tools(fields.get("tools"), findings),
        memory=_memory(fields, findings),
        volumes=read_volumes(fields.get("volumes"), findings),
        network=read_network(fields.get("network"), findings),
        mcp=tuple(words_of(fields.get("mcp"), "mcp", "[tracker]", findings)),
        mcp_line=line_of(fields, "mcp"),
        path=path,
        bundled=bundled,
        problems=findings.problems,
    )


def _name_from(path: Path) -> str:
    return printable(path.name).lower().removesuffix(".txt").removesuffix(".md")


def _name(fields: Fields, findings: Findings) -> str:
    name = text_of(fields, "name", findings).lower() or _name_from(findings.path)
    line = line_of(fields, "name")
    if not NAME.fullmatch(name):
        findings.error(
            line,
            f"{quoted(name)} cannot be a name. Use up to 64 of a-z, 0-9, '-' and '_', "
            "with a letter or digit at each end.",
        )
        return _name_from(findings.path)
    if name in RESERVED_NAMES:
        findings.error(line, f"The name {name!r} has its own meaning on the board. Choose another.")
    return name


def _tools(value: Value | None, findings: Findings) -> tuple[str, ...]:
    named = words_of(value, "tools", "[bash, message_board]", findings)
    for tool, line in named.items():
        if tool not in TOOLS:
            findings.error(line, unknown("tool", tool, TOOLS))
    return tuple(tool for tool in named if tool in TOOLS)


def _memory(fields: Fields, findings: Findings) -> bool:
    written = text_of(fields, "memory", findings).lower() or "false"
    line = line_of(fields, "memory")
    if written not in BOOLEANS:
        findings.error(line, f"'memory' must be true or false, not {quoted(written)}.")
        return False
    return BOOLEANS[written]
