"""What admins type and paste."""

import base64
import json
import random
import shlex
from urllib.parse import quote

import pytest
from django.core.exceptions import ValidationError

from core.catalog import mcp_input, mcp_json
from core.catalog.mcp_hiding import Hider
from core.lib.errors import Refused

CLOCK = '"clock": {"command": "python", "args": ["-m", "clock", 8], "env": {"DEBUG": true}}'
BRIDGE = {
    "command": "npx",
    "args": ["mcp-remote@latest", "https://a.example/sse", "--header", "X-Key:${KEY}"],
}


@pytest.mark.parametrize(
    "text",
    [
        f'\ufeff{{\r\n"theme": "dark", "mcpServers": {{{CLOCK}}}\r\n}}',
        f'{{"mcp": {{"inputs": [], "servers": {{{CLOCK}}}}}}}',
        f'"mcpServers": {{{CLOCK}, "off": {{"command": "a", "disabled": true}}}}',
        f"  {CLOCK},\n",
        '{"mcp": {"clock": {"command": ["python", "-m", "clock", "8"], "environment": {"DEBUG": "true"}}}}',
    ],
)
def test_the_forms_that_json_comes_in(text):
    assert mcp_json.servers(mcp_json.parse(text)) == [
        {"name": "clock", "url": "", "command": ["python", "-m", "clock", "8"], "env": {"DEBUG": "true"}}
    ]


def test_a_bridge_to_a_remote_server_becomes_that_server():
    assert mcp_json.servers({"a": BRIDGE | {"env": {"KEY": "k1"}}}) == [
        {"name": "a", "url": "https://a.example/sse", "headers": {"X-Key": "k1"}}
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{{\n{CLOCK},\n}}", "not JSON at line"),
        (f"{CLOCK}, {CLOCK}", "'clock' is there twice"),
        ('{"command": "python"}', "no server with a name"),
        ('{"a": {"type": "http"}}', "'a' needs a url or a command"),
        ('{"a": {"command": "b", "args": "c d"}}', "args must be a list"),
        ('{"a": {"command": "b", "env": 5}}', "env must be an object"),
        ("[" * 50_000, "nested too deeply"),
        (" " * 100_001, "up to 100,000"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_json_names_its_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        mcp_json.servers(mcp_json.parse(text))


def test_typed_fields():
    assert mcp_input.url(" mcp.example.com/mcp#top") == "https://mcp.example.com/mcp"
    assert mcp_input.url("localhost:8000/sse") == "http://localhost:8000/sse"
    assert mcp_input.command("A=1 serve \\\r\n 'a b' '|'") == (["serve", "a b", "|"], {"A": "1"})
    assert mcp_input.env("\ufeff# Note\r\nexport A = 1\r\nB='x ${A}'\r\nC=") == {
        "A": "1",
        "B": "x ${A}",
        "C": "",
    }
    assert mcp_input.headers({"": "Authorization: Basic YTpi"}) == {"Authorization": "Basic YTpi"}


@pytest.mark.parametrize(
    ("read", "typed", "cause"),
    [
        (mcp_input.url, "https://me:pass@a.example", "own field"),
        (mcp_input.url, "[", "Enter an address"),
        (mcp_input.command, "cd /data && serve", "sh -c"),
        (mcp_input.command, "serve 'a", "not closed"),
        (mcp_input.command, ["serve", "\0"], "NUL"),
        (mcp_input.env, "A=1\nB: 2", "NAME=value"),
        (mcp_input.headers, {"": "Bearer ${input:token}"}, "placeholder"),
        (mcp_input.headers, {"": "a\r\nHost: b"}, "one line"),
        (mcp_input.headers, {"X-Key: abc": "abc"}, "only the name"),
        (mcp_input.seconds, 0, "from 1 to"),
    ],
)
def test_a_bad_field_names_its_cause(read, typed, cause):
    with pytest.raises(ValidationError, match=cause):
        read(typed)


def test_what_the_form_shows_is_saved_unchanged():
    dice = random.Random(5)
    for _ in range(500):
        words = ["".join(dice.choices("an \"'\\#$=|&>\n\té", k=dice.randrange(6))) for _ in range(3)]
        variables = dict(zip("ABC", words, strict=True))
        assert mcp_input.env(mcp_input.env_text(variables)) == variables
        assert mcp_input.command(shlex.join(["serve", *words])) == (["serve", *words], {})


def test_any_json_is_read_or_refused():
    dice = random.Random(6)
    keys = ["mcpServers", "a", "url", "command", "args", "env", "headers", "cwd", "disabled"]

    def value(depth):
        if depth and dice.random() < 0.8:
            return {dice.choice(keys): value(dice.randrange(depth)) for _ in range(3)}
        return dice.choice([None, True, 1, "", "a", [], ["a", 1], [[]], {}])

    read = 0
    for _ in range(3000):
        try:
            read += len(mcp_json.servers({"a": value(3)}))
        except Refused as refusal:
            assert str(refusal).endswith(".")
    assert read > 50


def test_a_credential_is_hidden_however_it_is_quoted():
    key = 'k"ey/with+signs&more'
    hider = Hider("https://a.example/?api_key=in-the-address", {"X-Key": key, "X-Readonly": "true"})
    encoded = [base64.b64encode(f"{'.' * offset}{key}...".encode()).decode() for offset in range(3)]
    for form in (key, json.dumps(key), quote(key, safe=""), "in-the-address", *encoded):
        assert "[credential]" in hider.hide(form)
    assert hider.hide({"ok": ["true", 1, None]}) == {"ok": ["true", 1, None]}
    assert Hider("", {"Authorization": "Bearer test"}).hide("latest: test") == "latest: [credential]"
