"""Writes agent files and skills into a test's home."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from core.catalog.agents import all_agents
from core.catalog.skills import all_skills


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def agent_text(extra="", name="writer"):
    """`extra` starts on line 4."""
    return f"---\nname: {name}\ndescription: Writes.\n{extra}\n---\nWrite well.\n"


def load_agent(home, content, filename="writer.md"):
    path = write(home / "agents" / filename, content)
    return next(agent for agent in all_agents() if agent.path == path)


def skill_text(extra="", name="maps"):
    return f"---\nname: {name}\ndescription: Draws maps.\n{extra}\n---\nUse ink.\n"


def load_skill(home, content, folder="maps"):
    path = write(home / "skills" / folder / "SKILL.md", content)
    return next(skill for skill in all_skills() if skill.path == path)


def errors(definition):
    return [(problem.line, problem.message) for problem in definition.problems if problem.is_error]


def zipped(members):
    archive = io.BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    archive.seek(0)
    return archive
