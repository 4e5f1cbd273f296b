"""Running a parser in a process of its own, where it may hang, abort or run out of memory and harm nobody."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, BeforeValidator

from agent_tools.reading import REFUSED

SECONDS = 60
# Models send one page as a number, and none as null.
Pages = Annotated[str, BeforeValidator(lambda sent: str(sent or ""))]


def reading_tool(function: Callable[..., str], schema: type[BaseModel]) -> BaseTool:
    return StructuredTool(
        name=function.__name__,
        description=schema.__doc__ or "",
        args_schema=schema,
        func=function,
        handle_tool_error=True,
        metadata={"repeatable": True},
    )


def parse(module: str, *args: object) -> str:
    """What `read(*args)` of a module in this package returns."""
    isolated = ["-I"] * sys.flags.isolated  # Like the runner, it sees neither the layer nor pip's installs.
    try:
        done = subprocess.run(
            [sys.executable, *isolated, "-m", "agent_tools.reading", module],
            cwd=Path(__file__).parents[2],  # Not the working folder, where an agent may have left a `csv.py`.
            input=pickle.dumps(args),
            capture_output=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ToolException(
            f"Stopped after {SECONDS} s: it is too large to read at once, or damaged."
        ) from None
    if done.returncode == 0:
        return done.stdout.decode()
    if done.returncode == REFUSED:
        raise ToolException(done.stdout.decode())
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
    if done.returncode < 0 or "MemoryError" in cause:
        raise ToolException("It could not be read: it needs more memory than the sandbox has, or is damaged.")
    raise ToolException(f"It could not be read, and may be damaged ({cause}).")
