from pathlib import Path

from core.catalog.agents import Agent, all_agents
from core.runs.models import Run

PROMPT = (Path(__file__).parent / "prompts" / "coordinator.md").read_text()
SCOPES = {"user": "the person's files", "run": "the run's shared files"}


def system_prompt(run: Run) -> str:
    roster = "\n".join(_introduce(agent) for agent in all_agents() if not agent.unusable)
    return PROMPT.format(today=f"{run.created_at:%A %Y-%m-%d}", roster=roster or "None is usable.").strip()


def _introduce(agent: Agent) -> str:
    has = ["a shell"] if "bash" in agent.tools else []
    has += [f"{SCOPES[volume.scope]} at {volume.mount}" for volume in agent.volumes]
    return f"- {agent.name}: {' '.join(agent.description.split())}" + (
        f" Has {', '.join(has)}." if has else ""
    )
