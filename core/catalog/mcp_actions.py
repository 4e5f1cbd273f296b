"""Saving, testing and removing MCP servers. A stdio server is never run here."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from core.catalog import mcp_input, mcp_json, model_store
from core.catalog.mcp_input import refuse
from core.catalog.mcp_models import CALL_SECONDS, McpServer
from core.catalog.mcp_servers import headers_of
from core.catalog.model_probe import KeyRefused
from core.catalog.problems import quoted
from core.lib import db
from core.lib.errors import Refused

MAX_DESCRIPTION = 300


def save_server(name: str, *, is_new: bool = False, **given: Any) -> McpServer:
    """Tests it, and saves it with the outcome. Raises ValidationError, by field, and then saves nothing.

    A credential that is turned down does not replace a saved one, so that a slip loses nothing.
    """
    name = mcp_input.name(name)
    old = McpServer.objects.filter(name=name).first()
    if old and is_new:
        refuse("name", f"There is already a server named {name}. Choose another name.")
    server = _server(name, old, **given)
    db.release()
    refusal = _probe(server)
    is_replaced = old and old.sealed_key and server.sealed_key not in ("", old.sealed_key)
    if is_replaced and isinstance(refusal, KeyRefused):
        refuse("credential", server.problem)
    _store([server], are_new=is_new)
    return server


def add_servers(data: Any) -> list[McpServer]:
    """All the servers of an `mcpServers` object, or none of them."""
    taken = set(McpServer.objects.values_list("name", flat=True))
    servers = []
    for fields in mcp_json.servers(data):
        typed = fields.pop("name")
        try:
            servers.append(server := _server(mcp_input.name(typed), None, **fields))
        except ValidationError as error:
            raise Refused(f"In {quoted(typed)}: {error.messages[0]}") from None
        if server.name in taken:
            raise Refused(f"There is already a server named {server.name}. Rename it, or take it out.")
        taken.add(server.name)
    db.release()
    with ThreadPoolExecutor(len(servers)) as threads:
        list(threads.map(_probe, servers))
    _store(servers, are_new=True)
    return servers


def test_server(server: McpServer) -> None:
    if not server.url:
        raise Refused("A stdio server runs only in a sandbox. To test it, try an agent that is granted it.")
    db.release()
    _probe(server)
    _update(server, tools=server.tools, problem=server.problem, tested_at=server.tested_at)


def note_connection(server: McpServer, problem: str) -> None:
    """An agent's try to connect counts as a test, if it ends otherwise than the last one."""
    if problem != server.problem:
        _update(server, problem=problem, tested_at=timezone.now())


def _update(server: McpServer, **outcome: Any) -> None:
    # Not `save`, which would undo a change or a removal made while the test ran.
    McpServer.objects.filter(name=server.name, url=server.url, sealed_key=server.sealed_key).update(**outcome)


def remove_server(server: McpServer) -> None:
    McpServer.objects.filter(name=server.name).delete()
    model_store.forget()


def _store(servers: list[McpServer], *, are_new: bool) -> None:
    try:
        with transaction.atomic():
            for server in servers:
                server.save(force_insert=are_new)
    except IntegrityError:
        raise Refused("Someone has just added a server of this name.") from None
    model_store.forget()


def _server(
    name: str,
    old: McpServer | None,
    url: str = "",
    credential: str = "",
    header: str = "",
    headers: dict[str, str] | None = None,
    remove_credential: bool = False,
    command: str | list[str] = "",
    env: str | dict[str, str] = "",
    timeout_seconds: int | None = None,
) -> McpServer:
    server = McpServer(name=name)
    server.timeout_seconds = mcp_input.seconds(CALL_SECONDS if timeout_seconds is None else timeout_seconds)
    if bool(url) == bool(command):
        refuse("url", "Give either a url, for a remote server, or a command, for a stdio server.")
    if command:
        if credential or headers:
            refuse("credential", "Only a remote server has a credential. A stdio server has an environment.")
        server.command, variables = mcp_input.command(command)
        server.env = mcp_input.env(env) | variables
        return server
    if env:
        refuse("env", "Only a stdio server has an environment.")
    server.url = mcp_input.url(url)
    if sent := mcp_input.headers((headers or {}) | ({header: credential} if credential else {})):
        server.header_names, server.sealed_key = list(sent), model_store.seal(json.dumps(sent))
    # A saved credential stays with its host, or changing the address would be a way to read it.
    elif old and not remove_credential and urlsplit(old.url)[:2] == urlsplit(server.url)[:2]:
        server.header_names, server.sealed_key = old.header_names, old.sealed_key
        if old.sealed_key and header and header.lower() not in map(str.lower, old.header_names):
            refuse("credential", "Enter the credential again, to send it in another header.")
    return server


def _probe(server: McpServer) -> Refused | None:
    if not server.url:
        return None
    from core.catalog.mcp_remote import Connection  # noqa: PLC0415 (it loads the SDK)

    server.tested_at, server.problem = timezone.now(), ""
    try:
        with closing(Connection(server.url, headers_of(server))) as connection:
            tools = connection.tools()
    except Refused as refusal:
        server.problem = str(refusal)
        return refusal
    server.tools = [
        {"name": tool["name"], "description": " ".join(tool["description"].split())[:MAX_DESCRIPTION]}
        for tool in tools
    ]
    return None
