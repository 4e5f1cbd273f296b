"""The tools of MCP servers. The gateway calls a remote server; a stdio server runs here."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from langchain_core.tools import BaseTool, ToolException

from agent_tools import layout, mcp_results, mcp_schemas
from agent_tools.gateway import Gateway
from agent_tools.link import CALL_KEY, AgentFailure
from agent_tools.mcp_shapes import Listed, failed
from agent_tools.shapes import Setup

FILES = layout.WORK / "mcp"
MAX_DESCRIPTION = 2000
ABSENT = (
    "This server's tools are missing. If you need them, call this with no arguments to try again, "
    "and tell the person if it fails. {cause}"
)
BACK = "It is back. To use one of these tools, call this again with `tool` and `arguments`."
PASSED_ON = {"type": "object", "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}}}


class Remote:
    # The gateway keeps each call's answer under its key.
    repeatable = True

    def __init__(self, described: dict[str, Any], gateway: Gateway) -> None:
        self.name, self.gateway = described["name"], gateway
        self.tools: list[Listed] = gateway.call("mcp/tools", {"server": self.name})["tools"]

    def call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        body = {"key": CALL_KEY.get(), "server": self.name, "tool": tool, "args": args}
        return self.gateway.call("mcp/call", body)


class Local:
    repeatable = False

    def __init__(self, described: dict[str, Any], gateway: Gateway) -> None:
        from agent_tools.mcp_stdio import Program  # noqa: PLC0415 (it loads the SDK)

        self.name, self.gateway = described["name"], gateway
        self.program = Program(described, layout.WORK)
        self.tools = self.program.start()

    def call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        try:
            self.gateway.call("mcp/check", {"server": self.name})
        except AgentFailure:
            self.program.stop()
            raise
        return self.program.call(tool, args)


class Absent:
    """Stands in for a server that gave no tools. A graph's tools are fixed, so it passes on later calls."""

    def __init__(self, described: dict[str, Any], gateway: Gateway, cause: str) -> None:
        self.name, self.described, self.gateway = described["name"], described, gateway
        self.repeatable = "command" not in described
        self.server: Remote | Local | None = None
        self.tools: list[Listed] = [
            {"name": "reconnect", "description": ABSENT.format(cause=cause), "schema": PASSED_ON}
        ]

    def call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        self.server = self.server or _connect(self.described, self.gateway)
        if not (wanted := args.get("tool")):
            listed = json.dumps(self.server.tools, ensure_ascii=False)
            return {"content": [{"type": "text", "text": f"{BACK}\n{listed}"}]}
        if not isinstance(wanted, str) or not isinstance(given := args.get("arguments") or {}, dict):
            return failed("Give `tool` as a name, and `arguments` as an object.")
        return self.server.call(wanted, given)


class ServerTool(BaseTool):
    """Not a `StructuredTool`, which takes arguments named `config` or `self` for its own."""

    send: Callable[[str, dict[str, Any]], dict[str, Any]]
    own_name: str
    own_arguments: dict[str, str]

    def _run(self, /, **given: Any) -> str:
        args = {self.own_arguments.get(name, name): value for name, value in given.items()}
        try:
            result = self.send(self.own_name, args)
        except AgentFailure as refusal:
            raise ToolException(str(refusal)) from refusal
        text = mcp_results.as_text(result, FILES / CALL_KEY.get())
        if result.get("isError"):
            raise ToolException(text)
        return text


def tools(setup: Setup, gateway: Gateway) -> list[BaseTool]:
    """Raises `AgentFailure` with the cause if a server does not give its tools, unless in a conversation."""
    if not setup.mcp:
        return []

    def connect(described: dict[str, Any]) -> Remote | Local | Absent:
        try:
            return _connect(described, gateway)
        except AgentFailure as failure:
            if not setup.converses:
                raise
            return Absent(described, gateway, str(failure))

    with ThreadPoolExecutor(len(setup.mcp)) as threads:
        offered = [(server, tool) for server in threads.map(connect, setup.mcp) for tool in server.tools]
    names = mcp_schemas.safe_names([f"{server.name}__{tool['name']}" for server, tool in offered])
    return [_tool(name, *each) for name, each in zip(names, offered, strict=True)]


def _connect(described: dict[str, Any], gateway: Gateway) -> Remote | Local:
    return Local(described, gateway) if "command" in described else Remote(described, gateway)


def _tool(name: str, server: Remote | Local | Absent, listed: Listed) -> BaseTool:
    schema, own_arguments = mcp_schemas.parameters(listed["schema"])
    return ServerTool(
        name=name,
        description=listed["description"].strip()[:MAX_DESCRIPTION] or name,
        args_schema=schema,
        handle_tool_error=True,
        metadata={"repeatable": server.repeatable},
        send=server.call,
        own_name=listed["name"],
        own_arguments=own_arguments,
    )
