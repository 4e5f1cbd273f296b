import pytest
from django.core.exceptions import ValidationError
from langchain_core.messages import HumanMessage

from core.catalog import model_actions, model_probe
from core.catalog.model_actions import choose_default, remove_source, save_source
from core.catalog.model_names import PROVIDERS, default_model, problem, resolve
from core.catalog.models import ModelSource
from core.llm.asking import ask
from core.llm.failures import ModelFailure
from tests.llm.providers.conftest import Caller

pytestmark = pytest.mark.django_db


def refusal(*arguments, **fields):
    with pytest.raises(ValidationError) as caught:
        save_source(*arguments, **fields)
    [(field, [message])] = caught.value.message_dict.items()
    return f"{field}: {message}"


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_saved_key_is_tested_sealed_and_used_before_the_environments(standin, monkeypatch, name):
    monkeypatch.setenv(PROVIDERS[name].key_variables[0], "stale")
    assert save_source(name, standin.key).problem == ""
    assert standin.key not in str(list(ModelSource.objects.values()))
    assert default_model() == PROVIDERS[name].suggested[0]
    assert ask(default_model(), [HumanMessage("Go.")], [], Caller()).text == "Done."

    standin.key = "rotated"
    assert "turned the key down" in model_actions.test_source(name)
    with pytest.raises(ModelFailure, match=f"Enter the key for {name} in Settings"):
        ask(default_model(), [HumanMessage("Go.")], [], Caller())


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_wrong_key_does_not_replace_one_that_works(standin, name):
    save_source(name, standin.key)
    said = refusal(name, "sk-mistyped")
    assert "turned the key down" in said
    assert "sk-mistyped" not in said
    assert resolve(default_model()).api_key == standin.key


@pytest.mark.parametrize("shape", [" {}\r\n", '"{}"', "“{}”", "Bearer {}", "export OPENAI_API_KEY='{}'"])
def test_a_key_as_people_paste_it(standin, shape):
    save_source("openai", shape.format(standin.key))
    assert resolve("gpt-5.5").api_key == standin.key


@pytest.mark.parametrize(
    "shape", ["{}", "http://{}/", " http://{}/v1/ ", "http://{}/v1/chat/completions", "{}/api/tags"]
)
def test_an_address_as_people_paste_it(standin, shape):
    standin.needs_key = False
    standin.models = ["qwen3:8b", "nomic-embed-text", "qwen3:8b"]
    saved = save_source("My Box", base_url=shape.format(standin.url.removeprefix("http://")))
    assert (saved.name, saved.base_url, saved.listed) == ("my-box", f"{standin.url}/v1", ["qwen3:8b"])
    assert default_model() == "my-box:qwen3:8b"


@pytest.mark.parametrize(
    ("name", "fields", "said"),
    [
        ("openai", {"key": '""'}, "key: Paste the key"),
        ("openai", {"key": "sk-…1234"}, "key: This has a space or a character"),
        ("openai", {"key": "k" * 2001}, "key: A key can have up to 2,000"),
        ("openai", {"base_url": "{}"}, "name: openai is a provider's name"),
        ("literal", {"base_url": "{}"}, "name: Choose a name"),
        ("a:b", {"base_url": "{}"}, "name: Choose a name"),
        ("box", {"base_url": ""}, "base_url: Enter an address"),
        ("box", {"base_url": "{}/v1?key=1"}, "base_url: Leave out"),
        ("box", {"base_url": "{}/" + "v" * 500}, "base_url: An address can have up to"),
        ("box", {"base_url": "{}", "context_window": 8}, "context_window: Give it in tokens"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(standin, name, fields, said):
    if "base_url" in fields:
        fields = fields | {"base_url": fields["base_url"].format(standin.url)}
    assert refusal(name, **fields).startswith(said)
    assert not standin.listings
    assert not ModelSource.objects.exists()


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((404, "Not here", {}), "often ends in /v1"),
        ((200, "<html>Chat</html>", {}), "not with a list of models"),
        ((200, {"data": [{"id": 7}]}, {}), "not with a list of models"),
        ((200, {"data": None}, {}), "has no chat model"),
        ((200, "x" * 2000, {}), "sent more than"),
        ((307, "", {"Location": "/elsewhere"}), "That is a redirect"),
        ((429, {}, {}), "out of credit"),
        ((503, {}, {}), "still loading"),
    ],
)
def test_a_server_that_fails_is_saved_with_the_cause_and_can_recover(standin, monkeypatch, answer, said):
    monkeypatch.setattr(model_probe, "MAX_BYTES", 1000)
    standin.listing = answer
    assert said in save_source("box", standin.key, standin.url).problem
    assert [path for path, _ in standin.listings] == ["/v1/models"]
    standin.listing = None
    assert model_actions.test_source("box") == ""
    assert ModelSource.objects.values_list("problem", "listed").get() == ("", standin.models)


def test_a_server_that_is_off_or_silent(bound_socket, monkeypatch):
    address = f"127.0.0.1:{bound_socket.getsockname()[1]}"
    assert "cannot be reached" in save_source("box", base_url=address).problem
    bound_socket.listen()
    monkeypatch.setattr(model_probe, "SECONDS", 0.05)
    assert "did not answer" in model_actions.test_source("box")


def test_a_key_goes_only_to_the_address_that_it_was_saved_with(standin):
    save_source("openai", standin.key)
    assert "wants a key" in refusal("box", base_url=standin.url)
    save_source("box", standin.key, standin.url)
    save_source("box", base_url=standin.url, context_window=8192)
    model = resolve("box:llama4")
    assert (model.api_key, model.context_window) == (standin.key, 8192)
    save_source("box", base_url=f"{standin.url}/moved")
    assert "authorization" not in standin.listings[-1][1]
    assert resolve("box:llama4").api_key == ""


def test_a_changed_secret_key_is_named_and_the_key_can_be_entered_again(standin, settings, admin_web, other):
    save_source("anthropic", standin.key)
    settings.SECRET_KEY = "another"
    assert "the secret key has changed" in problem("claude-sonnet-5-5")
    admin_web.force_login(other)
    assert "the secret key has changed" in admin_web.get("/settings/models/").text
    assert admin_web.post("/settings/models/anthropic/edit/", {"key": standin.key}).status_code == 302
    assert problem("claude-sonnet-5-5") == ""


def test_the_chosen_default_wins_and_goes_with_its_server(standin, settings):
    settings.DEFAULT_MODEL = "literal"
    save_source("box", standin.key, standin.url)
    choose_default("box:llama4")
    assert default_model() == "box:llama4"
    remove_source("box")
    assert default_model() == "literal"
