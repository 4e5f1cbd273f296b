"""An MCP server that is a program in this sandbox. Importing this loads the SDK."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Thread
from typing import Any

from mcp import StdioServerParameters, stdio_client

from agent_tools import mcp_programs
from agent_tools.link import AgentFailure
from agent_tools.mcp_session import HANDSHAKE, NO_HANDSHAKE, Closed, Declined, Session, Trouble
from agent_tools.mcp_shapes import UNSURE, Listed, anew, failed

START_SECONDS = 60
TAIL_BYTES = 2000


class Tail(Thread):
    """Keeps the end of what is written to `pipe`, so that a talkative server fills no disk."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._read, write = os.pipe()
        self.pipe = os.fdopen(write, "w")
        self.kept = b""
        self.start()

    def run(self) -> None:
        while piece := os.read(self._read, 2**16):
            self.kept = (self.kept + piece)[-TAIL_BYTES:]
        os.close(self._read)


class Program:
    """One that dies or hangs is started again for the next call."""

    def __init__(self, described: dict[str, Any], folder: Path) -> None:
        self.name, self.seconds = described["name"], described["seconds"]
        command, *args = described["command"]
        env = {**os.environ, **described["env"]}
        self._parameters = StdioServerParameters(command=command, args=args, env=env, cwd=folder)

    def start(self) -> list[Listed]:
        try:
            try:
                self._open(HANDSHAKE)
            except Declined:
                self._open(NO_HANDSHAKE)
            return self._session.tools(START_SECONDS)
        except Trouble as trouble:
            raise AgentFailure(f"The MCP server {self.name!r} did not start: {self._why(trouble)}") from None

    def call(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        if restarted := not self._session.is_alive():
            self.stop()
            self.start()
        try:
            result = self._session.call(tool, args, self.seconds)
        except Declined as declined:
            result = failed(f"The MCP server {self.name!r} {declined}")
        except Trouble as trouble:
            result = failed(f"The MCP server {self.name!r} failed: {self._why(trouble)}\n{UNSURE}")
        return anew(result) if restarted else result

    def stop(self) -> None:
        self._session.close()
        self._session.join()
        self._stderr.join(1)

    def _open(self, mode: str) -> None:
        self._session, self._stderr = Session(), Tail()
        self._session.open(self._transport(self._stderr), mode, START_SECONDS)

    @asynccontextmanager
    async def _transport(self, stderr: Tail) -> AsyncIterator[Any]:
        with stderr.pipe:
            async with stdio_client(self._parameters, stderr.pipe) as streams:
                yield streams

    def _why(self, trouble: Trouble) -> str:
        """Stops it first, so that all that it wrote is there."""
        self.stop()
        command = self._parameters.command
        lacking = mcp_programs.lacking([command, *self._parameters.args])
        if lacking and not shutil.which(lacking[0], path=(self._parameters.env or {}).get("PATH")):
            return f"there is no program {lacking[0]!r} in the sandbox. {lacking[1]}"
        if isinstance(trouble.error, FileNotFoundError):
            return (
                f"there is no program {command!r} in the sandbox. "
                "Add it to the agent's `packages:`, or give its path in a skill or a volume."
            )
        if isinstance(trouble.error, OSError):
            return f"{command!r} cannot be run: {trouble.error.strerror}."
        said = self._stderr.kept.decode(errors="replace").strip()
        did = "exited." if isinstance(trouble, Closed) else trouble
        return f"it {did} " + (f"The end of its stderr:\n{said}" if said else "It wrote nothing to stderr.")
