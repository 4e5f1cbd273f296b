"""A streamed reply shows as it comes, and ends up as the unstreamed one does."""

import json
import re
import threading
from dataclasses import replace

import pytest
from langchain_core.messages import HumanMessage, ToolMessage

from core.llm import calls
from core.llm.failures import ModelFailure
from core.llm.models import ModelCall
from core.runs.models import COORDINATOR, Run
from core.runs.state import Ended
from tests.llm.providers.conftest import every_api, in_turn
from tests.support.standin import Call, Events, Failure, Reply, Usage

LS = Call("bash", {"command": 'ls "보고서 (최종)"'}, "a")
REPLIES = {
    "text": Reply("Grüße,\n\n안녕 🙂\u2028 data: [DONE]", usage=Usage(900, 40, 500, 100)),
    "reasoned": Reply("There are two.", reasoning="Let me count."),
    "calls": Reply("I will look.", [LS, Call("bash", {}, "b")], reasoning="Look first."),
    "only calls": Reply(calls=[LS]),
    "cut off": Reply(calls=[LS, Call("bash", {"command": "rm -r /data"}, "b")], cut_off=True),
    "broken": Reply(calls=[LS, Call("bash", '{"command": "rm -r /da', "b")]),
}


def comparable(reply):
    """Without the ids and seals that differ between any two replies."""
    text = json.dumps({**reply.model_dump(), "id": None}, sort_keys=True)
    return re.sub(r'_[0-9a-f]{24}"|"[\w+/=]{76}"|"encrypted_content": "[^"]+"', "…", text)


@every_api
@pytest.mark.parametrize("kind", REPLIES)
def test_the_finished_reply_is_the_unstreamed_one(api, kind, standin, caller):
    garbled = (api, kind) == ("gemini", "broken")
    standin.script = in_turn(*[REPLIES[kind], *[Reply("Again.")] * garbled] * 2, Reply("Done."))
    plain = caller.ask(api)
    shown = []
    streamed = caller.ask(api, on_text=shown.append)
    assert [request.streamed for request in standin.requests[:: 1 + garbled]] == [False, True]
    assert comparable(streamed) == comparable(plain)
    assert replace(caller.spends[-1], seconds=0) == replace(caller.spends[0 + garbled], seconds=0)
    assert ["", *shown][-1] == plain.text
    assert all(plain.text.startswith(text) for text in shown)

    results = [ToolMessage("Two.", tool_call_id=call["id"]) for call in streamed.tool_calls]
    caller.ask(api, [HumanMessage("Count."), streamed, *results])
    assert standin.refusals == []  # The signatures hold.


def test_a_streamed_call_is_recorded_once(standin, admin_user):
    standin.script = in_turn(Reply("One two", usage=Usage(900, 40)))
    run, shown = Run.objects.create(owner=admin_user), []
    for _ in range(2):
        call = calls.Call(run.pk, COORDINATOR, "claude", "first", on_text=shown.append)
        assert call.answer([HumanMessage("Count.")], []).text == "One two"
    assert shown == ["One", "One two"]
    assert ModelCall.objects.values_list("input_tokens", "output_tokens").get() == (900, 40)


@every_api
def test_text_shows_before_the_reply_is_whole(api, standin, caller):
    hold, shown = threading.Event(), []
    standin.script = in_turn(Reply("One two three four", reasoning="Secret.", hold=hold))

    def show(text):
        shown.append((text, hold.is_set()))
        if text == "One two":
            hold.set()

    caller.ask(api, on_text=show)
    assert shown == [
        ("One", False),
        ("One two", False),
        ("One two three", True),
        ("One two three four", True),
    ]


@every_api
@pytest.mark.parametrize("error", [Ended(), ValueError({"code": 503})], ids=["ended", "like a provider's"])
def test_what_the_listener_raises_ends_the_call_and_closes_the_stream(api, error, standin, caller):
    standin.script = in_turn(Reply("One two", hold=threading.Event()))

    def stop(text):
        raise error

    with pytest.raises(type(error)) as raised:
        caller.ask(api, on_text=stop)
    assert raised.value is error
    assert standin.requests[0].hung_up.wait(30)
    assert caller.pauses == []


@every_api
@pytest.mark.parametrize("breaks", ["drop", "end", "error"])
def test_a_broken_stream_is_taken_back_and_tried_again(api, breaks, standin, caller):
    standin.script = in_turn(Reply("Three million", [LS], breaks=breaks), Reply("Two."))
    shown = []
    reply = caller.ask(api, on_text=shown.append)
    assert (reply.text, reply.tool_calls, shown) == ("Two.", [], ["Three", "", "Two."])
    [(_, reason)] = caller.pauses
    assert {"drop": "cannot be reached", "end": "broke off", "error": "is unavailable"}[breaks] in reason


@every_api
def test_an_event_that_is_cut_short_is_tried_again(api, standin, caller):
    answers = iter([Events(['{"candi'])] * 8)
    standin.script = lambda request: Reply("Two.") if caller.pauses else next(answers)
    assert caller.ask(api, on_text=print).text == "Two."
    assert "broke off" in caller.pauses[0][1]


@every_api
def test_a_stream_that_falls_silent_times_out(api, standin, caller, settings):
    settings.MODEL_TIMEOUT_SECONDS, settings.MODEL_RETRY_SECONDS = 0.2, 0
    standin.script = lambda request: Reply("One two", hold=threading.Event())
    with pytest.raises(ModelFailure, match=r"did not answer within 0\.2 s"):
        caller.ask(api, on_text=print)


@every_api
def test_a_flawed_or_refused_reply_is_taken_back(api, standin, caller):
    standin.script = in_turn(Reply("Thr", cut_off=True), Failure(429), Reply("No.", refused=True))
    shown = []
    with pytest.raises(ModelFailure, match="refused to answer"):
        caller.ask(api, on_text=shown.append)
    assert (shown[:3], shown[-1]) == (["Thr", "", ""], "")
    assert (len(caller.spends), len(caller.pauses)) == (2, 1)


@every_api
@pytest.mark.parametrize(
    ("failure", "cause"),
    [(Failure(401), "needs a valid key"), (Failure(200, body="<html>Sign in</html>"), "Check that 127")],
)
def test_lasting_failures_are_not_tried_again(api, failure, cause, standin, caller):
    standin.script = lambda request: failure
    with pytest.raises(ModelFailure, match=cause):
        caller.ask(api, on_text=print)
    assert caller.pauses == []


@every_api
def test_a_server_that_refuses_to_stream_is_asked_plainly(api, standin, caller):
    refusal = Failure(400, body={"error": {"message": "You must be verified to stream this model."}})
    standin.script = lambda request: refusal if request.streamed else Reply("Two.")
    assert caller.ask(api, on_text=print).text == "Two."


def test_a_server_that_ignores_the_request_to_stream(standin, caller):
    standin.script = in_turn(Failure(200, body={"choices": [{"message": {"content": "Two."}}]}))
    assert caller.ask("chat", on_text=print).text == "Two."


def test_a_blocked_prompt_is_named(standin, caller):
    standin.script = in_turn(Events([{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}]))
    with pytest.raises(ModelFailure, match="content filter"):
        caller.ask("gemini", on_text=print)


def deltas(*pieces, ending="stop"):
    chunks = [{"choices": [{"delta": piece}]} for piece in pieces]
    return Events([*chunks, {"choices": [{"finish_reason": ending}]}, "[DONE]"])


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "pieces",
    [
        [piece('{"n": 1}', "bash"), piece('{"n": 2}', "bash")],
        [piece({"n": 1}, "bash", index=0, id="a"), piece({"n": 2}, "bash", index=0, id="b")],
        [piece('{"n"', "bash", index=0), piece('{"n": 2}', "bash", index=1), piece(": 1}", index=0)],
        [piece('{"n"', "bash", id="a"), piece(": 1}", "bash", id="a"), piece('{"n": 2}', "bash", id="b")],
    ],
    ids=["unnumbered", "numbered alike", "interleaved", "name repeated"],
)
def test_compatible_servers_ways_to_stream_calls(pieces, standin, caller):
    standin.script = in_turn(deltas(*pieces))
    made = caller.ask("chat", on_text=print).tool_calls
    assert [(call["name"], call["args"]) for call in made] == [("bash", {"n": 1}), ("bash", {"n": 2})]


@pytest.mark.parametrize("ending", [None, "error"])
def test_a_proxy_that_signs_off_after_half_a_reply(ending, standin, caller):
    standin.script = in_turn(deltas({"content": "Three"}, ending=ending), Reply("Two."))
    assert caller.ask("chat", on_text=print).text == "Two."
