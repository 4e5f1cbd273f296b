"""What an admin may see of MCP servers, which is all but their credentials."""

import shlex
from dataclasses import dataclass

from django.http import Http404

from core.accounts.access import require_admin
from core.accounts.models import User
from core.catalog.agents import all_agents
from core.catalog.mcp_models import McpServer
from core.catalog.mcp_servers import headers_of, warning
from core.lib.errors import Refused


@dataclass
class Registered:
    server: McpServer
    agents: list[str]

    @property
    def command_line(self) -> str:
        return shlex.join(self.server.command)

    @property
    def place(self) -> str:
        """Without a query, in which some services put a key."""
        return self.server.url.partition("?")[0] or self.command_line

    @property
    def problem(self) -> str:
        try:
            headers_of(self.server)
        except Refused as refusal:
            return str(refusal)
        return self.server.problem

    @property
    def warning(self) -> str:
        return warning(self.server)


def servers_for(admin: User) -> dict[str, Registered]:
    require_admin(admin)
    agents = all_agents()
    return {
        server.name: Registered(server, [agent.name for agent in agents if server.name in agent.mcp])
        for server in McpServer.objects.all()
    }


def server_for(admin: User, name: str) -> Registered:
    if found := servers_for(admin).get(name):
        return found
    raise Http404
