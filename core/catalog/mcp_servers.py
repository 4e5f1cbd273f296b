"""The MCP servers that admins have registered."""

import json
from collections.abc import Sequence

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


def headers_of(server: McpServer) -> dict[str, str]:
    return json.loads(model_store.unseal(server.sealed_key, "credential", server.name, PAGE) or "{}")
