"""A specialist's tools, built from its grants."""

from langchain_core.tools import BaseTool

from agent_tools import bash, career_scrape, grants, mcp_servers, own_tools, read_document, web_scrape
from agent_tools.gateway import Gateway
from agent_tools.link import AgentFailure, platform_tool
from agent_tools.shapes import Setup

LOCAL = {"web_scrape": web_scrape, "career_scrape": career_scrape, "read_document": read_document}


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    built = [bash.tool(setup.command_seconds)] if "bash" in setup.tools else []
    for grant in setup.tools:
        built += [platform_tool(name, schema) for name, schema in grants.CARRIED.get(grant, {}).items()]
        built += LOCAL[grant].tools(setup, gateway) if grant in LOCAL else []
    own, served = own_tools.tools(setup, gateway), mcp_servers.tools(setup, gateway)
    if shared := {tool.name for tool in own} & {tool.name for tool in served}:
        raise AgentFailure(f"An MCP server of this agent has a tool named {min(shared)!r}. Rename your own.")
    return [*built, *own, *served]
