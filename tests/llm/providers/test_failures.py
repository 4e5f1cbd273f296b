"""Errors from a provider: which are waited out, and what the others say."""

import threading
import time
import traceback
from email.utils import formatdate

import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage

from core.llm.failures import ModelFailure
from tests.llm.providers.conftest import every_api, in_turn
from tests.support.standin import Failure, Reply, StandIn


@every_api
def test_passing_failures_are_retried_with_growing_pauses(api, standin, caller):
    standin.script = in_turn(
        *map(Failure, [429, 500, 503, 529, 0]), Failure(502, body="<h1>Bad</h1>"), Reply("Two.")
    )
    assert caller.ask(api).text == "Two."
    seconds, reasons = zip(*caller.pauses, strict=True)
    assert len(seconds) == 6  # So the SDK made no attempt of its own.
    assert list(seconds) == sorted(set(seconds))
    assert "rate limited" in reasons[0]
    assert "cannot be reached" in reasons[4]
    assert reasons[5].endswith("answered 502: Bad.")
    assert len(caller.spends) == 1


@every_api
def test_the_wait_that_the_provider_asks_for_is_kept(api, standin, caller):
    standin.script = in_turn(Failure(429, retry_after=42), Reply("Two."))
    caller.ask(api)
    assert 42 <= caller.pauses[0][0] < 43


def test_retry_after_may_be_a_date_or_nonsense(standin, caller):
    date = formatdate(time.time() + 600, usegmt=True)
    standin.script = in_turn(Failure(503, date), Failure(503, "soon"), Failure(503, "-5"), Reply("Two."))
    caller.ask("chat")
    dated, *others = (seconds for seconds, _ in caller.pauses)
    assert 500 < dated < 601
    assert all(1 <= seconds <= 3 for seconds in others)


def test_retrying_ends_at_its_limit(standin, caller, settings):
    settings.MODEL_RETRY_SECONDS = 300
    standin.script = lambda request: Failure(503)
    with pytest.raises(ModelFailure, match=r"answered 503.*READYROOM_MODEL_RETRY_SECONDS"):
        caller.ask("chat")
    assert 250 < sum(seconds for seconds, _ in caller.pauses) <= 300


def test_a_wait_past_the_limit_is_not_begun(standin, caller):
    standin.script = in_turn(Failure(429, retry_after=86400))
    with pytest.raises(ModelFailure, match="waiting 86400 s"):
        caller.ask("anthropic")
    assert caller.pauses == []


@every_api
def test_a_call_that_hangs_times_out(api, standin, caller, settings):
    settings.MODEL_TIMEOUT_SECONDS, settings.MODEL_RETRY_SECONDS = 0.2, 0
    released = threading.Event()
    standin.script = lambda request: released.wait() and Reply("Late.")
    with pytest.raises(ModelFailure, match=r"did not answer within 0\.2 s.*Gave up"):
        caller.ask(api)
    released.set()


def test_a_server_that_is_down_is_waited_for(caller, monkeypatch):
    with StandIn() as stopped:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{stopped.url}/v1")

    def abort(seconds, reason):
        raise InterruptedError(reason)

    caller.pause = abort
    with pytest.raises(InterruptedError, match=r"cannot be reached at 127\.0\.0\.1.*refused"):
        caller.ask("chat")


@every_api
def test_a_bad_key_fails_at_once_and_is_not_quoted(api, standin, caller, monkeypatch):
    variable, key = "OPENAI_API_KEY" if api == "chat" else "PROXY_KEY", "sk-not-the-right-one"
    monkeypatch.setenv(variable, key)
    with pytest.raises(ModelFailure, match=f"needs a valid key. Set {variable}") as raised:
        caller.ask(api)
    assert key not in "".join(traceback.format_exception(raised.value))
    assert (len(standin.refusals), caller.pauses) == (1, [])


@pytest.mark.parametrize("name", ["gpt-missing", "claude-missing", "gemini-missing"])
def test_an_unknown_model_fails_at_once(name, caller):
    with pytest.raises(ModelFailure, match=f"'{name}' was not found. Check its name"):
        caller.ask(name)
    assert caller.pauses == []


@every_api
@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure(429, retry_after=5, quota=True), "credit or quota .* is used up"),
        (Failure(402), "credit or quota .* is used up"),
        (Failure(403), "Access .* was denied"),
        (Failure(400), "was refused.*The request was not accepted"),
        (Failure(422), "was refused"),
        (Failure(200, body="<html>Sign in</html>"), "Check that 127.0.0.1"),
    ],
)
def test_lasting_failures_say_what_to_fix(api, failure, cause, standin, caller):
    standin.script = in_turn(failure)
    with pytest.raises(ModelFailure, match=cause):
        caller.ask(api)
    assert caller.pauses == []


def test_a_base_url_without_its_path_is_pointed_out(standin, caller, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", standin.url)
    with pytest.raises(ModelFailure, match="ends in /v1"):
        caller.ask("chat")


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", {"error": {"code": 502, "message": "Upstream fell over"}}),
        (
            "responses",
            {"status": "failed", "error": {"code": "server_error", "message": "Upstream fell over"}},
        ),
    ],
)
def test_an_error_inside_a_200_is_retried(api, body, standin, caller):
    standin.script = in_turn(Failure(200, body=body), Reply("Two."))
    assert caller.ask(api).text == "Two."
    assert "Upstream fell over" in caller.pauses[0][1]


def test_a_call_made_while_handling_an_overflow_is_judged_by_its_own_error(standin, caller):
    standin.script = in_turn(Failure(413), Failure(0), Reply("A summary."))
    summary = None
    try:
        caller.ask("chat")
    except ContextOverflowError:
        summary = caller.ask("chat").text
    assert summary == "A summary."


@every_api
def test_a_request_past_the_context_window(api, standin, caller):
    standin.context_window = 500
    with pytest.raises(ContextOverflowError):
        caller.ask(api, [HumanMessage("word " * 1000)])


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (
            400,
            {
                "message": "the request exceeds the available context size",
                "type": "exceed_context_size_error",
            },
        ),
        (500, {"message": "Context size has been exceeded.", "type": "server_error"}),
        (400, "prompt too long; exceeded max context length by 17 tokens"),
        (400, {"message": "the input length exceeds the context length"}),
        (400, {"message": "This model's maximum context length is 8192 tokens."}),
        (
            429,
            {"message": "Request too large for gpt-4o on tokens per min (TPM): Limit 30000."},
        ),
        (413, "Request Entity Too Large"),
    ],
)
def test_other_servers_wordings_of_an_overflow(status, error, standin, caller):
    standin.script = in_turn(Failure(status, body={"error": error}))
    with pytest.raises(ContextOverflowError):
        caller.ask("chat")
