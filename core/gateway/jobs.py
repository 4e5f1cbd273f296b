"""What a sandbox is told about its work."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from agent_tools.shapes import Job, Setup
from core.catalog.agents import find_agent
from core.catalog.model_names import LITERAL
from core.lib.errors import Refused
from core.llm import calls
from core.runs import journal
from core.runs.models import AgentRun, Attempt

PROMPT = (Path(__file__).parent / "prompts" / "specialist.md").read_text()
SCOPES = {"user": "the person's files", "run": "shared with this run's other specialists"}


def _setup(tools: Sequence[str], model: str) -> Setup:
    return Setup(
        tools=list(tools),
        profile=calls.profile(model),
        command_seconds=settings.MAX_COMMAND_SECONDS,
        guard_repeats=model != LITERAL,
    )


def likely_setup(spare: Attempt) -> Setup | None:
    try:
        agent = find_agent(spare.agent_name)
        return _setup(agent.tools, agent.model or spare.run.model)
    except Refused:
        return None


def job(specialist: AgentRun) -> Job:
    definition = specialist.definition
    volumes = "".join(
        f"- {volume['mount']}: {SCOPES[volume['scope']]}{' (read-only)' if volume['mode'] == 'ro' else ''}\n"
        for volume in definition["volumes"]
    )
    today = f"{specialist.created_at:%A %Y-%m-%d}"
    return Job(
        setup=_setup(definition["tools"], specialist.model),
        prompt=PROMPT.format(
            prompt=definition["prompt"], handle=specialist.handle, today=today, volumes=volumes
        ).strip(),
        task=specialist.task,
        journal=journal.read(specialist.run_id, specialist.handle),
    )
