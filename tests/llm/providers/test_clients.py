"""Where a call goes and with which key, what a model can take, and what gets imported."""

import json
import os
import subprocess
import sys

import pytest
from django.db import connection
from psycopg.conninfo import make_conninfo

from core.llm.providers import profile


def test_a_local_server_needs_no_key(standin, caller, monkeypatch):
    standin.needs_key = False
    monkeypatch.delenv("OPENAI_API_KEY")
    assert caller.ask("gpt-6.2-sol").text == "Done."
    assert standin.requests[0].api == "chat"


@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("anthropic", ""), ("google", "")])
def test_a_providers_key_does_not_go_to_a_named_server(provider, path, standin, caller, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", standin.key)
    standin.needs_key = False
    (home / "models.toml").write_text(
        f'[local]\nmodel = "{provider}:small"\nbase_url = "{standin.url}{path}"'
    )
    caller.ask("local")
    assert standin.key not in str(standin.requests[0].headers)


@pytest.mark.parametrize(
    ("model", "field"),
    [
        ("openai:qwen3:8b", "max_tokens"),
        ("gpt-5.5", "max_completion_tokens"),
        ("claude-sonnet-5-5", "max_tokens"),
        ("gemini-3.8-flash", "maxOutputTokens"),
    ],
)
def test_stated_limits_reach_the_request_and_the_profile(model, field, standin, caller, home):
    (home / "models.toml").write_text(
        f'[mine]\nmodel = "{model}"\ncontext_window = 8192\nmax_output_tokens = 1000'
    )
    caller.ask("mine")
    body = standin.requests[0].body
    assert body.get("generationConfig", body)[field] == 1000
    assert profile("mine")["max_input_tokens"] == 7192


@pytest.mark.parametrize(
    ("name", "max_input_tokens", "images", "images_in_results"),
    [
        ("openai:qwen3:8b", 24_576, False, False),
        ("gpt-5.4-mini", 272_000, True, False),
        ("gpt", 922_000, True, True),
        ("claude-haiku-4-5", 168_000, True, True),
        ("gemini", 983_040, True, True),
    ],
)
def test_a_profile_leaves_room_for_the_reply(name, max_input_tokens, images, images_in_results):
    found = json.loads(json.dumps(profile(name)))
    assert found["max_input_tokens"] == max_input_tokens
    assert (found["image_inputs"], found["image_tool_message"]) == (images, images_in_results)


@pytest.mark.long
def test_only_what_is_configured_is_imported(standin, tmp_path):
    program = """
import sys
loaded = lambda *names: print([name for name in names if name in sys.modules])
import django
django.setup()
import core.catalog.model_names, core.config.urls
loaded("openai", "anthropic", "google.genai", "genai_prices")
import core.llm.asking
loaded("openai", "anthropic", "google.genai")
core.llm.providers.warm()
loaded("openai", "anthropic", "google.genai", "genai_prices.data")
"""
    env = {name: value for name, value in os.environ.items() if name not in standin.env}
    env |= {"OPENAI_BASE_URL": f"{standin.url}/v1", "READYROOM_HOME": str(tmp_path), "READYROOM_MODEL": ""}
    env["DJANGO_SETTINGS_MODULE"] = "core.config.settings"
    env["DATABASE_URL"] = make_conninfo(env["DATABASE_URL"], dbname=connection.settings_dict["NAME"])
    printed = subprocess.run(
        [sys.executable, "-c", program], env=env, capture_output=True, text=True, check=True
    )
    assert printed.stdout.splitlines() == ["[]", "[]", "['openai']"]
    assert standin.requests == standin.refusals == []
