import random

import pytest

from core.catalog.model_names import LITERAL, default_model, offered, problem, resolve

pytestmark = pytest.mark.django_db

LOCAL = '[local]\nmodel = "qwen3:8b"\nbase_url = "http://127.0.0.1:11434/v1"\n'


@pytest.fixture
def keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, f"secret-{name}")


@pytest.fixture
def toml(home):
    return home / "models.toml"


@pytest.mark.parametrize(
    ("name", "provider", "model_id"),
    [
        ("gpt-5.5", "openai", "gpt-5.5"),
        ("o3", "openai", "o3"),
        ("o4-mini", "openai", "o4-mini"),
        ("gpt-oss:20b", "openai", "gpt-oss:20b"),
        ("openai:qwen/qwen3-32b:free", "openai", "qwen/qwen3-32b:free"),
        ("openai:claude-sonnet-5", "openai", "claude-sonnet-5"),
        (" Anthropic: claude-sonnet-5\n", "anthropic", "claude-sonnet-5"),
        ("claude-sonnet-5", "anthropic", "claude-sonnet-5"),
        ("gemini-3.8-flash", "google", "gemini-3.8-flash"),
        ("google_genai:gemma-4-31b-it", "google", "gemma-4-31b-it"),
        ("literal", LITERAL, LITERAL),
    ],
)
def test_names(name, provider, model_id, keys):
    model = resolve(name)
    assert (model.provider, model.id) == (provider, model_id)
    assert "secret" not in repr(model)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-5.5", "Set OPENAI_API_KEY"),
        ("claude-sonnet-5", "Set ANTHROPIC_API_KEY"),
        ("gemini-3.8-flash", "Set GOOGLE_API_KEY"),
        ("antropic:claude-sonnet-5", "Did you mean 'anthropic:claude-sonnet-5'?"),
        ("openai/gpt-5.5", "Did you mean 'openai:gpt-5.5'?"),
        ("GPT-5.5", "Did you mean 'gpt-5.5'?"),
        ("literl", "Did you mean 'literal'?"),
        ("ollama:qwen3:8b", "set OPENAI_BASE_URL and write 'openai:qwen3:8b'"),
        ("llama3.2:3b", "write 'openai:llama3.2:3b'"),
        ("openai:", "names no model"),
        (" ", "No model is named"),
    ],
)
def test_unusable_names_say_why(name, cause):
    assert cause in problem(name)


def test_a_base_url_needs_no_key_unless_it_is_the_providers_own(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8080/v1/chat/completions ")
    model = resolve("openai:small")
    assert (model.base_url, model.hosted, model.api_key) == ("http://127.0.0.1:8080/v1", False, "")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.openai.com/v1/")
    assert "Set OPENAI_API_KEY" in problem("gpt-5.5")
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:8080")
    assert "OPENAI_BASE_URL must be a URL" in problem("openai:small")


def test_keys_as_they_get_pasted(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", " abc\r\n")
    assert resolve("gemini-3.8-flash").api_key == "abc"
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-abc”")
    assert problem("gpt-5.5").startswith("OPENAI_API_KEY holds a character")


def test_the_default_model(settings, monkeypatch, toml):
    assert default_model() == LITERAL
    toml.write_text(LOCAL)
    assert default_model() == "local"
    monkeypatch.setenv("GOOGLE_API_KEY", "a")
    assert resolve(default_model()).provider == "google"
    monkeypatch.setenv("OPENAI_API_KEY", "b")
    assert resolve(default_model()).provider == "openai"
    settings.DEFAULT_MODEL = "claude-sonnet-5"
    assert offered()[0] == ("claude-sonnet-5", problem("claude-sonnet-5"))
    assert "ANTHROPIC_API_KEY" in problem(default_model())


def test_usable_models_are_offered_first(toml):
    toml.write_text(LOCAL + "[broken]\nmodel = 1\n")
    offers = offered()
    assert offers[:2] == [("local", ""), (LITERAL, "")]
    assert all(offer.problem for offer in offers[2:])
    assert "line 5" in dict(offers)["broken"]


def test_each_named_server_has_its_own_key_or_none(toml, keys, monkeypatch):
    toml.write_text(
        LOCAL + LOCAL.replace("local", "router") + 'api_key_env = "ROUTER_KEY"\n[quick]\nmodel = "o3"'
    )
    assert resolve("local").api_key == ""
    assert resolve("quick").api_key == "secret-OPENAI_API_KEY"
    assert "Set ROUTER_KEY" in problem("router")
    monkeypatch.setenv("ROUTER_KEY", "routed")
    assert resolve("router").api_key == "routed"


def test_a_file_saved_on_windows(toml):
    text = LOCAL + "context_window = 8192 # tokens\n[local.prices]\ninput = 0.1\noutput = 2\n"
    toml.write_text(text)
    plain = resolve("local")
    toml.write_text(text, "utf-8-sig", newline="\r\n")
    assert resolve("local") == plain
    assert (plain.context_window, str(plain.prices.input)) == (8192, "0.1")


@pytest.mark.parametrize("header", ["[qwen2.5:7b]", '["qwen2.5:7b"]', "  [ qwen2.5:7b ]  # Fast."])
def test_a_name_with_dots_and_colons(header, toml):
    toml.write_text(LOCAL.replace("[local]", header))
    assert resolve("qwen2.5:7b").id == "qwen3:8b"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("model = qwen", "line 7: not valid TOML"),
        ('model = "qwen', "line 7: not valid TOML"),
        ('modle = "o3"', "line 7: unknown key 'modle'. Did you mean 'model'?"),
        ("", "line 5: model: Field required"),
        ('model = "o3"\nbase_url = "localhost:1"', "line 8: base_url:"),
        ('model = "o3"\ncontext_window = "8k"', "line 8: context_window:"),
        (
            'model = "o3"\ncontext_window = 2048\nmax_output_tokens = 2048',
            "line 9: max_output_tokens must be less",
        ),
        ('model = "o3"\nprices = { input = -1, output = 1 }', "line 8: prices.input:"),
        ('model = "o3"\napi_key = "sk-pasted"', "line 8: unknown key 'api_key'. Did you mean 'api_key_env'?"),
        ('model = "o3"\napi_key_env = "sk-pasted"', "line 8: api_key_env takes the name of a variable"),
        ('model = "o3"\n[gpt-5.5]', "line 8: [gpt-5.5] is there twice"),
    ],
)
def test_a_broken_entry_gives_file_line_and_cause_and_spares_the_rest(lines, cause, toml, keys):
    toml.write_text(f"{LOCAL}\n[gpt-5.5]\n# Meant for a private server.\n{lines}\n")
    assert f"{toml}, {cause}" in problem("gpt-5.5")
    assert "sk-pasted" not in problem("gpt-5.5")
    assert problem("local") == problem("o3") == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LOCAL.encode("utf-16"), "not UTF-8"),
        (b'model = "o3"', "line 1: settings belong under a [name] line"),
        (b"#" * 1_000_001, "larger than"),
    ],
    ids=["utf-16", "no header", "huge"],
)
def test_a_broken_file_is_reported_and_spares_the_providers(content, cause, toml, keys):
    toml.write_bytes(content)
    assert cause in problem("local")
    assert cause in dict(offered())["models.toml"]
    assert problem("o3") == ""


def test_no_slip_in_one_entry_crashes_or_changes_an_earlier_one(toml):
    toml.write_text(LOCAL)
    expected = resolve("local")
    other = 'model = "o3"\ncontext_window = 8192\nprices = { input = 1, output = 2 }\n'
    chance = random.Random(1)
    for _ in range(300):
        characters = list(other)
        for _ in range(chance.randint(1, 4)):
            characters[chance.randrange(len(characters))] = chance.choice(["", *"[]{}\"'=.,#\\\n\0é"])
        toml.write_text(f"{LOCAL}[other]\n{''.join(characters)}", "utf-8")
        assert resolve("local") == expected
        assert dict(offered())["other"]
