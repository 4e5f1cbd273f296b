"""Reading a career page's jobs."""

from langchain_core.tools import BaseTool

from agent_tools.gateway import Gateway
from agent_tools.shapes import Setup


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    return []
