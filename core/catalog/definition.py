"""What a specialist keeps of its agent, so that a later edit does not change work under way."""

from dataclasses import asdict
from typing import Any

from core.catalog.agent_file import Agent


def definition_of(agent: Agent) -> dict[str, Any]:
    """Stored definitions may lack any key but the first three."""
    return {
        "prompt": agent.prompt,
        "tools": [*agent.tools, *(["memory"] if agent.memory else [])],
        "volumes": [asdict(volume) for volume in agent.volumes],
        "network": list(agent.network),
        "mcp": list(agent.mcp),
        "own_tools": {},
        "packages": [],
    }
