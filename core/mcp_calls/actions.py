"""Calling remote MCP servers for a specialist. The caller has checked the grant."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from agent_tools.mcp_shapes import MAX_BYTES, UNSURE, ServerCall, anew, failed
from core.catalog.mcp_actions import note_connection
from core.catalog.mcp_models import McpServer
from core.lib import db
from core.lib.errors import Refused
from core.mcp_calls import lines
from core.mcp_calls.models import McpCall
from core.runs import attempts
from core.runs.models import AgentRun, Attempt

UNKNOWN = f"Readyroom was restarted while the server had this call, and it was not sent again. {UNSURE}"
SAVE_SECONDS = 120


def registered(name: str) -> McpServer:
    if server := McpServer.objects.defer("tools").filter(name=name).first():
        return server
    raise Refused(f"The MCP server {name!r} has been removed.")


def list_tools(attempt: Attempt, specialist: AgentRun, name: str) -> dict[str, Any]:
    """A specialist that has started before gets its earlier list if need be, so that its work is not lost."""
    key = f"tools of {name}"  # No call's key has a space.
    with lines.held(specialist.pk, name) as line:
        try:
            with _noted(server := _remote(name)):
                answer = {"tools": line.connect(attempt, server).tools()}
        except Refused as refusal:
            if earlier := McpCall.objects.filter(agent_run=specialist, key=key).first():
                return earlier.answer or {}
            raise Refused(f"The MCP server {name!r} cannot be used. {refusal}") from None
        with attempts.live(attempt):
            McpCall.objects.update_or_create(
                agent_run=specialist, key=key, defaults={"server": name, "answer": answer}
            )
    return answer


def call_tool(attempt: Attempt, specialist: AgentRun, call: ServerCall) -> dict[str, Any]:
    """The server's result, or one in its form that gives the cause. Raises Refused if nothing was sent."""
    if len(json.dumps(call.args, ensure_ascii=False)) > MAX_BYTES:
        raise Refused(f"Not sent: the arguments can have up to {MAX_BYTES // 2**20} MB.")
    mine = McpCall.objects.filter(agent_run=specialist, key=call.key)
    with lines.held(specialist.pk, call.server) as line:
        if earlier := mine.first():
            return earlier.answer or failed(UNKNOWN)
        server = _remote(call.server)
        try:
            with _noted(server):
                connection = line.connect(attempt, server)
        except Refused as refusal:
            raise Refused(f"Not sent: the MCP server {server.name!r} cannot be used. {refusal}") from None
        with attempts.live(attempt):
            if mine.exists():
                raise Refused("Another call has this key.")
            record = McpCall.objects.create(
                agent_run=specialist, key=call.key, server=server.name, tool=call.tool
            )
        db.release()
        try:
            answer = connection.call(
                call.tool, call.args, server.timeout_seconds, lambda: _still_wanted(specialist, server)
            )
        except Refused as refusal:
            answer = failed(f"{refusal} {UNSURE}")
        if line.last_called not in (None, connection):
            answer = anew(answer)
        line.last_called = connection
        _keep(record, answer)
    return answer


def _remote(name: str) -> McpServer:
    server = registered(name)
    if not server.url:
        raise Refused(f"The MCP server {name!r} is not a remote one.")
    return server


@contextmanager
def _noted(server: McpServer) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        note_connection(server, str(refusal))
        raise
    note_connection(server, "")


def _still_wanted(specialist: AgentRun, server: McpServer) -> None:
    """A call outlives its sandbox, whose successor will ask for the answer, but not its specialist."""
    with suppress(*db.DATABASE_AWAY), db.borrowed():
        registered(server.name)
        if not AgentRun.objects.filter(pk=specialist.pk, finished_at=None).exists():
            raise Refused("The call was cancelled when the work was stopped.")


@retry(
    retry=retry_if_exception_type(db.DATABASE_AWAY),
    stop=stop_after_delay(SAVE_SECONDS),
    wait=wait_fixed(1),
    reraise=True,
)
def _keep(record: McpCall, answer: dict[str, Any]) -> None:
    with db.borrowed():
        McpCall.objects.filter(pk=record.pk).update(answer=answer)
