"""The stand-in refuses what the providers do; otherwise the other tests here would prove little."""

import socket
from urllib.parse import urlsplit

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from core.catalog.model_names import resolve
from core.llm import providers
from tests.llm.providers.conftest import MODELS, TOOLS, every_api
from tests.support.standin import StandIn

ASKED = HumanMessage("Count.")
CALL = AIMessage("", tool_calls=[{"name": "bash", "args": {}, "id": "a"}])
RESULT = ToolMessage("Two.", tool_call_id="a")


@pytest.mark.parametrize(
    ("api", "history", "cause"),
    [
        ("chat", [ASKED, CALL, ASKED], "did not have response messages"),
        ("responses", [ASKED, CALL, ASKED], "No tool output found"),
        ("anthropic", [ASKED, CALL, ASKED], "without `tool_result`"),
        ("gemini", [ASKED, CALL, ASKED], "number of function response parts"),
        ("chat", [ASKED, RESULT], "must be a response"),
        ("responses", [ASKED, RESULT], "No tool call found"),
        ("anthropic", [ASKED, RESULT], "unexpected `tool_use_id`"),
        ("anthropic", [ASKED, CALL, RESULT, CALL, RESULT], "must be unique"),
        ("anthropic", [HumanMessage("")], "non-empty content"),
        ("gemini", [ASKED, AIMessage(""), ASKED], "must have a text parameter"),
    ],
)
def test_an_unprepared_history_is_refused(api, history, cause, standin):
    with pytest.raises(Exception, match=cause):
        providers.send(resolve(MODELS[api]), history, TOOLS)
    assert (len(standin.refusals), standin.requests) == (1, [])


@every_api
def test_a_client_that_dies_leaves_it_serving(api, standin, caller):
    with socket.create_connection(("127.0.0.1", urlsplit(standin.url).port)) as client:
        client.sendall(b"POST /v1/messages HTTP/1.1\r\nContent-Length: 500\r\n\r\n{")
    assert caller.ask(api).text == "Done."
    assert standin.refusals == []


def test_an_error_in_the_script_fails_the_test(caller, monkeypatch):
    with pytest.raises(ZeroDivisionError), StandIn(lambda request: 1 / 0) as faulty:
        monkeypatch.setenv("OPENAI_BASE_URL", faulty.env["OPENAI_BASE_URL"])
        with pytest.raises(Exception, match="script raised"):
            caller.ask("chat")
