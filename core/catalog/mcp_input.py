"""What an admin types about an MCP server. Each function raises ValidationError for its field."""

import io
import ipaddress
import json
import re
import shlex
from typing import NoReturn
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from dotenv.parser import parse_stream
from pydantic import HttpUrl

from core.catalog.problems import quoted
from core.lib.fields import UNSTORABLE

MAX_TEXT = 100_000
MAX_CREDENTIAL = 8000
SECONDS = range(1, 3601)
VARIABLE = "[A-Za-z_][A-Za-z0-9_]*"
QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\[^\r\n]"""
SHELL_WORDS = {"|", "||", "&&", "&", ";", ">", ">>", "<", "2>", "2>&1"}
OWN_HEADERS = re.compile(r"host|accept|connection|content-(type|length)|transfer-encoding|mcp-.*", re.I)
PLACEHOLDER = re.compile(r"\$\{.*\}|<.*>|^(Bearer )?\$[A-Z_]+$")


def refuse(field: str, message: str) -> NoReturn:
    raise ValidationError({field: message})


def tidy_name(typed: str) -> str:
    return re.sub(r"[\s./@]+", "-", typed.lower()).strip("-")


def name(typed: str) -> str:
    # It begins each tool's name, and Gemini wants a letter there.
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,29}", tidy := tidy_name(typed)):
        refuse("name", "Choose a name such as tracker: a letter, then up to 29 letters, digits and dashes.")
    return tidy


def seconds(given: int) -> int:
    if given not in SECONDS:
        refuse("timeout_seconds", f"Give it in seconds, from {SECONDS[0]} to {SECONDS[-1]:,}.")
    return given


def url(typed: str) -> str:
    typed = typed.strip().strip("\"'<>")
    try:
        if "://" not in typed:
            typed = f"{'http' if _is_local(urlsplit(f'//{typed}').hostname or '') else 'https'}://{typed}"
        parsed = HttpUrl(typed)
    except ValueError:
        refuse("url", "Enter an address such as https://mcp.example.com/mcp, of up to 2,000 characters.")
    if parsed.username or parsed.password:
        refuse("url", "Leave out the user and password. A credential goes in its own field.")
    return str(parsed).partition("#")[0]


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host


def headers(given: dict[str, str]) -> dict[str, str]:
    """A value for `Authorization` that names no scheme is a bearer token."""
    done = {}
    for typed, pasted in given.items():
        header = typed.strip().removesuffix(":") or "Authorization"
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", header) or OWN_HEADERS.fullmatch(header):
            refuse("header", "Give only the name of the credential's header, such as X-API-Key.")
        value = pasted.strip().strip("\"'“”‘’ \u200b\ufeff")
        value = re.sub(rf"^{header}: *", "", value, flags=re.IGNORECASE)
        if PLACEHOLDER.search(value):
            refuse("credential", f"{header} has a placeholder. Put the credential itself in its place.")
        if not re.fullmatch(r"[ -~]+", value) or len(value) > MAX_CREDENTIAL:
            refuse("credential", f"{header} takes one line of up to {MAX_CREDENTIAL:,} plain characters.")
        is_bare = header.lower() == "authorization" and " " not in value
        done[header] = f"Bearer {value}" if is_bare else value
    return done


def command(typed: str | list[str]) -> tuple[list[str], dict[str, str]]:
    """Its words, and the variables that are set in front of them."""
    words = list(typed)
    if isinstance(typed, str):
        _check_text("command", typed)
        try:
            words = shlex.split(re.sub(rf"({QUOTED})|\\\r?\n", lambda found: found[1] or " ", typed))
        except ValueError:
            refuse("command", "A quote is not closed, or the line ends in a backslash.")
        if used := SHELL_WORDS.intersection(re.sub(QUOTED, "_", typed).split()):
            refuse("command", f"No shell reads this line. To use {min(used)}, write sh -c '…' around it.")
    _check_text("command", " ".join(words))
    variables = {}
    while words and (setting := re.fullmatch(f"({VARIABLE})=(.*)", words[0], re.DOTALL)):
        variables[setting[1]] = setting[2]
        del words[0]
    if not words or not words[0].strip():
        refuse("command", "Enter the command that starts the server.")
    return words, variables


def env(typed: str | dict[str, str]) -> dict[str, str]:
    """Text is read like a `.env` file."""
    variables = {}
    if isinstance(typed, str):
        _check_text("env", typed)
        for line in parse_stream(io.StringIO(typed.removeprefix("\ufeff"))):
            if line.error or (line.key and line.value is None):
                refuse("env", f"Write {quoted(line.original.string.strip())} as NAME=value.")
            if line.key:
                variables[line.key] = line.value or ""
    else:
        variables = typed
    for key in variables:
        if not re.fullmatch(VARIABLE, key):
            refuse("env", f"{quoted(key)} is not a variable's name, which has letters, digits and _.")
    _check_text("env", "".join(key + value for key, value in variables.items()))
    return variables


def env_text(variables: dict[str, str]) -> str:
    return "\n".join(f"{key}={_written(value)}" for key, value in sorted(variables.items()))


def _written(value: str) -> str:
    return value if re.fullmatch(r"[-+,./:=@\w]*", value) else json.dumps(value, ensure_ascii=False)


def _check_text(field: str, text: str) -> None:
    if len(text) > MAX_TEXT:
        refuse(field, f"This can have up to {MAX_TEXT:,} characters.")
    if UNSTORABLE.search(text):
        refuse(field, "This has a NUL or half a character. Copy it again.")
