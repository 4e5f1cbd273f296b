"""The agents that exist: the bundled ones and the user's. Files are read afresh on every call."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from core.catalog.agent_file import Agent, broken_agent, parse_agent
from core.catalog.folders import entries, folders, read_definition
from core.catalog.problems import Problem, Unreadable, nearest, printable, quoted
from core.catalog.volumes import Volume
from core.lib.errors import Refused

__all__ = ["Agent", "Problem", "Volume", "all_agents", "find_agent"]

ALIASES = {"shenlong": "generalist"}


def all_agents() -> list[Agent]:
    """Every agent by name, broken ones too. A user's file, even a broken one, hides a bundled namesake."""
    by_name: dict[str, list[Agent]] = {}
    for folder, bundled in folders("agents"):
        found = defaultdict(list)
        for agent in _agents_in(folder, bundled):
            found[agent.name].append(agent)
        by_name |= found
    return [_with_clash(agent, by_name[name]) for name in sorted(by_name) for agent in by_name[name]]


def find_agent(name: str, among: list[Agent] | None = None) -> Agent:
    """The usable agent that `name` or `@Name` means. `among` saves reading the files again."""
    wanted = name.strip().removeprefix("@").lower()
    agents = {agent.name: agent for agent in among or all_agents()}
    agent = agents.get(wanted) or agents.get(ALIASES.get(wanted, ""))
    if agent is None:
        usable = [other.name for other in agents.values() if not other.unusable]
        guess = f" Did you mean {match!r}?" if (match := nearest(wanted, usable)) else ""
        choice = (
            f"The agents are: {', '.join(usable)}." if usable else "No agent is usable: run check_agents."
        )
        raise Refused(f"There is no agent named {quoted(wanted)}.{guess} {choice}")
    if cause := agent.unusable:
        raise Refused(f"The agent {agent.name!r} cannot be used. {cause}")
    return agent


def _agents_in(folder: Path, bundled: bool) -> list[Agent]:
    try:
        paths = entries(folder)
    except Unreadable as fault:
        return [broken_agent(folder, bundled, fault)]
    return [_load(path, bundled) for path in paths if _is_agent_file(path.name.lower())]


def _is_agent_file(name: str) -> bool:
    # Notepad adds ".txt" unasked, and Windows hides it.
    return name.endswith((".md", ".md.txt")) and not name.startswith("readme.")


def _load(path: Path, bundled: bool) -> Agent:
    try:
        return parse_agent(path, bundled, read_definition(path, follow_link=True))
    except Unreadable as fault:
        return broken_agent(path, bundled, fault)


def _with_clash(agent: Agent, namesakes: list[Agent]) -> Agent:
    others = ", ".join(printable(other.path.name) for other in namesakes if other is not agent)
    if not others:
        return agent
    clash = Problem(agent.path, 1, f"The name {agent.name!r} is also used by {others}. Change one of them.")
    return replace(agent, problems=(clash, *agent.problems))
