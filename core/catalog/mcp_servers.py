"""The MCP servers that admins have registered."""

import json
from collections.abc import Sequence

from django.conf import settings

from agent_tools import mcp_programs
from core.catalog import model_store
from core.catalog.mcp_models import McpServer
from core.catalog.problems import nearest, quoted

PAGE = "Settings → MCP"


def problem(names: Sequence[str]) -> str:
    """Why an agent that is granted these cannot be used. Empty if it can."""
    known = model_store.read("mcp", lambda: list(McpServer.objects.values_list("name", flat=True)))
    return " ".join(_unknown(name, known) for name in names if name not in known)


def _unknown(name: str, known: list[str]) -> str:
    if match := nearest(name, known):
        return f"There is no MCP server named {quoted(name)}. Did you mean {match!r}?"
    choice = f" The servers are: {', '.join(known)}." if known else ""
    return f"There is no MCP server named {quoted(name)}.{choice} An admin can add it in {PAGE}."


def are_remote(names: Sequence[str]) -> bool:
    remote = McpServer.objects.exclude(url="").values_list("name", flat=True)
    return set(names) <= model_store.read("remote mcp", lambda: set(remote))


def warning(server: McpServer) -> str:
    """Why a stdio server is unlikely to start. What an operator's own base holds is not known."""
    if settings.AGENT_BASE or not (lacking := mcp_programs.lacking(server.command)):
        return ""
    return f"The sandbox has no {quoted(lacking[0])}. {lacking[1]}"


def headers_of(server: McpServer) -> dict[str, str]:
    return json.loads(model_store.unseal(server.sealed_key, "credential", server.name, PAGE) or "{}")
