"""Fixtures that point every provider at the stand-in, and a way to ask it."""

import json
import socket

import pytest
from langchain_core.messages import HumanMessage, messages_from_dict, messages_to_dict

from core.llm.asking import ask
from tests.support.standin import StandIn

# A model for each wire format.
MODELS = {"chat": "openai:qwen3:8b", "responses": "gpt", "anthropic": "claude", "gemini": "gemini"}
PROXIED = {
    "gpt": ("gpt-6.2-sol", "/v1"),
    "claude": ("claude-sonnet-5-5", ""),
    "gemini": ("gemini-3.8-flash", ""),
}
PARAMETERS = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS = [{"type": "function", "function": {"name": "bash", "description": "Run.", "parameters": PARAMETERS}}]

every_api = pytest.mark.parametrize("api", MODELS)


class Caller:
    """A watcher that records and does not sleep."""

    def __init__(self):
        self.spends, self.pauses = [], []

    def spent(self, spend):
        self.spends.append(spend)

    def pause(self, seconds, reason):
        self.pauses.append((seconds, reason))

    def ask(self, api, messages=None, tools=TOOLS, on_text=None):
        """The reply as it comes back from storage, under an id of ours."""
        reply = ask(MODELS.get(api, api), messages or [HumanMessage("Count.")], tools, self, on_text)
        reply.id = f"ours-{len(self.spends)}"
        [stored] = messages_from_dict(json.loads(json.dumps(messages_to_dict([reply]), allow_nan=False)))
        assert stored == reply
        return stored


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


@pytest.fixture
def caller():
    return Caller()


@pytest.fixture(autouse=True)
def standin(db, home, monkeypatch):
    lookup = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"A test tried to reach {host}.")
        return lookup(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with StandIn() as server:
        for name, value in {**server.env, "PROXY_KEY": server.key}.items():
            monkeypatch.setenv(name, value)
        (home / "models.toml").write_text(
            "".join(
                f'[{name}]\nmodel = "{model}"\nbase_url = "{server.url}{path}"\n'
                'api_key_env = "PROXY_KEY"\nproxy = true\n'
                for name, (model, path) in PROXIED.items()
            )
        )
        yield server
