"""The rules for a file of own tools. The host checks them as far as it can, and the sandbox in full."""

from agent_tools import grants

# deepagents withholds or treats specially whatever has the name of a tool of its own.
TAKEN = grants.tool_names(grants.TOOLS_BY_GRANT) | {"delete", "execute", "glob", "grep", "task"}
NO_TOOLS = "This file has no tools. Put @tool, from langchain_core.tools, above a function."


def clash(name: str) -> str:
    return f"{name!r} is the name of a built-in tool. Rename yours."
