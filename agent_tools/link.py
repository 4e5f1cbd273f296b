"""How an agent's loop reaches the platform: over the socket from a sandbox, directly in the worker."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel

from agent_tools.shapes import Entry, ToolUse


class AgentFailure(Exception):
    """The agent cannot go on. The message says why, for the person."""


class Link(Protocol):
    prompt: str

    def ask(self, key: str, messages: list[BaseMessage], tools: list[dict[str, Any]]) -> AIMessage: ...

    def journal(self, entries: Sequence[Entry]) -> None:
        """Returns once the entries are in Postgres."""

    def use(self, call: ToolUse) -> str:
        """Raises `ToolException` with what to tell the model, if the call is refused."""


# Graphs are built ahead and shared between runs, so whom they work for travels with the context.
LINK: ContextVar[Link] = ContextVar("link")
CALL_KEY: ContextVar[str] = ContextVar("call_key")


def platform_tool(name: str, schema: type[BaseModel]) -> BaseTool:
    """A tool that the platform carries out. It is safe to call again after a crash."""

    def call(**args: Any) -> str:
        return LINK.get().use(ToolUse(key=CALL_KEY.get(), name=name, args=args))

    return StructuredTool(
        name=name,
        description=schema.__doc__ or "",
        args_schema=schema,
        func=call,
        handle_tool_error=True,
        metadata={"repeatable": True},
    )
