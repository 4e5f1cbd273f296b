"""The MCP servers that admins have registered."""

from collections.abc import Sequence


def problem(names: Sequence[str]) -> str:
    """Why an agent that is granted these cannot be used. Empty if it can."""
    return ""
