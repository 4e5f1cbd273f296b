"""Reads the JSON in which other programs keep their MCP servers."""

import json
from itertools import pairwise
from typing import Any

from core.catalog.mcp_input import MAX_TEXT
from core.catalog.problems import quoted
from core.lib.errors import Refused

MAX_SERVERS = 50
EXAMPLE = '{"mcpServers": {"tracker": {"url": "https://…"}}}'
ADDRESSES = ("url", "serverUrl", "httpUrl")
SHAPES: dict[type, str] = {str: "text", list: "a list of texts", dict: "an object of texts"}


def parse(text: str) -> Any:
    """A README often shows only the lines to add, with no braces around them."""
    if len(text) > MAX_TEXT:
        raise Refused(f"This can have up to {MAX_TEXT:,} characters.")
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith('"'):
        text = "{" + text.rstrip().removesuffix(",") + "}"
    try:
        return json.loads(text, object_pairs_hook=_once_each)
    except json.JSONDecodeError as error:
        raise Refused(
            f"This is not JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON has straight quotes, no comments, and no comma before a closing bracket."
        ) from None
    except (RecursionError, ValueError):
        raise Refused("This JSON is nested too deeply, or has too long a number.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise Refused(f"{quoted(key)} is there twice. Keep one of them.")
        found[key] = value
    return found


def servers(data: Any) -> list[dict[str, Any]]:
    """The fields of each server that is not `disabled`, as `mcp_actions.save_server` takes them."""
    for wrapper in ("mcp", "mcpServers", "servers"):
        if isinstance(data, dict) and isinstance(data.get(wrapper), dict) and not _is_server(data[wrapper]):
            data = data[wrapper]
    if not isinstance(data, dict) or not data or _is_server(data):
        raise Refused(f"There is no server with a name here. It should look like {EXAMPLE}.")
    if len(data) > MAX_SERVERS:
        raise Refused(f"Add up to {MAX_SERVERS} servers at a time.")
    for name, entry in data.items():
        if not isinstance(entry, dict) or not _is_server(entry):
            raise Refused(f"{quoted(name)} needs a url or a command, as in {EXAMPLE}.")
    found = [_fields(name, entry) for name, entry in data.items() if entry.get("disabled") is not True]
    if not found:
        raise Refused("Every server here is disabled.")
    return found


def _is_server(entry: dict[str, Any]) -> bool:
    return any(entry.get(key) and isinstance(entry[key], str | list) for key in (*ADDRESSES, "command"))


def _fields(name: str, entry: dict[str, Any]) -> dict[str, Any]:
    def part(key: str, kind: type) -> Any:
        given = entry.get(key) or kind()
        items = given.values() if isinstance(given, dict) else given
        if not isinstance(given, kind) or not all(isinstance(each, str | int | float) for each in items):
            raise Refused(f"In {quoted(name)}, {key} must be {SHAPES[kind]}.")
        if isinstance(given, dict):
            return {each: _text(value) for each, value in given.items()}
        return [_text(each) for each in given] if isinstance(given, list) else given

    url = next((part(key, str) for key in ADDRESSES if entry.get(key)), "")
    if not entry.get("command"):
        return {"name": name, "url": url, "headers": part("headers", dict)}
    env, args = part("env", dict) | part("environment", dict), part("args", list)
    is_line = isinstance(entry["command"], str)
    words = [entry["command"], *args] if is_line else [*part("command", list), *args]
    if remote := _bridged(words, env):
        return {"name": name, **remote}
    if folder := part("cwd", str):
        words = ["env", "-C", folder, *words]
    return {"name": name, "url": url, "command": words[0] if len(words) == 1 else words, "env": env}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _bridged(words: list[str], env: dict[str, str]) -> dict[str, Any] | None:
    """`mcp-remote` only passes messages on. Run in a sandbox, it would take the credential there."""
    url = next((word for word in words if word.startswith(("https://", "http://"))), "")
    if not url or not any(word.partition("@")[0] == "mcp-remote" for word in words):
        return None
    headers = {}
    for line in (word for before, word in pairwise(words) if before == "--header"):
        for variable, value in env.items():
            line = line.replace(f"${{{variable}}}", value)
        header, _, headers[header] = line.partition(":")
    return {"url": url, "headers": headers}
