"""Replies that an agent loop could not use as they came."""

import json
import random

import pytest
from langchain_core.messages import HumanMessage, ToolMessage

from core.llm.failures import ModelFailure
from tests.llm.providers.conftest import every_api, in_turn
from tests.support.standin import Call, Failure, Reply

LS = Call("bash", {"command": "ls"})
FLAWED = [
    (Reply(), "empty"),
    (Reply(" \n"), "empty"),
    (Reply(reasoning="Hm."), "empty"),
    (Reply("The total is", cut_off=True), "cut off"),
    (Reply(reasoning="Hm", cut_off=True), "cut off"),
]


def answer_and_go_on(api, caller, reply):
    results = [ToolMessage("Broken.", tool_call_id=call["id"], status="error") for call in reply.tool_calls]
    return caller.ask(api, [HumanMessage("Count."), reply, *results])


@every_api
@pytest.mark.parametrize(("flawed", "cause"), FLAWED)
def test_a_flawed_reply_is_asked_for_again_with_a_passing_nudge(api, flawed, cause, standin, caller):
    standin.script = in_turn(flawed, Reply("Two."))
    history = [HumanMessage("Count.")]
    assert caller.ask(api, history).text == "Two."
    assert cause in standin.requests[1].messages[-1].text
    assert history == [HumanMessage("Count.")]
    assert len(caller.spends) == 2


@every_api
@pytest.mark.parametrize(("flawed", "cause"), FLAWED[::3])
def test_three_flawed_replies_fail_with_the_cause(api, flawed, cause, standin, caller):
    standin.script = lambda request: flawed
    with pytest.raises(ModelFailure, match=cause):
        caller.ask(api)
    assert len(standin.requests) == len(caller.spends) == 3


@every_api
def test_a_refusal_is_named_and_paid_for(api, standin, caller):
    standin.script = lambda request: Reply(refused=True)
    with pytest.raises(ModelFailure, match="refused to answer"):
        caller.ask(api)
    assert len(caller.spends) == 1


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
        ("chat", {"choices": [{"message": {"content": "Half"}, "finish_reason": "content_filter"}]}),
    ],
)
def test_a_content_filter_is_named(api, body, standin, caller):
    standin.script = in_turn(Failure(200, body=body))
    with pytest.raises(ModelFailure, match="content filter"):
        caller.ask(api)


@every_api
def test_the_last_call_of_a_cut_off_reply_is_broken_even_if_it_parses(api, standin, caller):
    cut_off = Reply(calls=[LS, Call("bash", {"command": "rm -r /data"})], reasoning="Hm.", cut_off=True)
    standin.script = in_turn(cut_off, Reply("Sorry."))
    reply = caller.ask(api)
    assert [call["args"] for call in reply.tool_calls] == [LS.args, {}]
    assert reply.response_metadata["broken_calls"] == [reply.tool_calls[1]["id"]]
    assert answer_and_go_on(api, caller, reply).text == "Sorry."
    assert standin.refusals == []


TOO_BIG = ['{"n": 99999999999999999999}', '{"n": ' * 300 + "1" + "}" * 300]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "broken",
    ['{"command": "echo a', "ls", "[1]", '"ls"', "null1", '{"n": NaN}', "[" * 5000, *TOO_BIG],
    ids=lambda text: text[:30],
)
def test_malformed_arguments_make_a_broken_call_in_its_place(api, broken, standin, caller):
    standin.script = in_turn(Reply(calls=[Call("bash", broken, "bad"), LS]), Reply("Sorry."))
    reply = caller.ask(api)
    assert [call["args"] for call in reply.tool_calls] == [{}, LS.args]
    assert (reply.invalid_tool_calls, reply.response_metadata["broken_calls"]) == ([], ["bad"])
    assert answer_and_go_on(api, caller, reply).text == "Sorry."
    assert standin.refusals == []


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("raw", "args"), [("", {}), ("null", {}), ('{"command": "a\nb"}', {"command": "a\nb"})]
)
def test_loose_but_clear_arguments_are_taken(api, raw, args, standin, caller):
    standin.script = in_turn(Reply(calls=[Call("bash", raw)]), Reply("Two."))
    reply = caller.ask(api)
    assert (reply.tool_calls[0]["args"], reply.response_metadata["broken_calls"]) == (args, [])
    assert answer_and_go_on(api, caller, reply).text == "Two."


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_arguments_cut_anywhere_are_never_passed_on_in_part(api, standin, caller):
    whole = json.dumps({"command": 'echo "a" > /data/보고서', "options": [1, {"b": None}]})
    for length in random.Random(1).sample(range(1, len(whole)), 12):
        standin.script = in_turn(Reply(calls=[Call("bash", whole[:length], "cut")]))
        reply = caller.ask(api)
        assert (reply.tool_calls[0]["args"], reply.response_metadata["broken_calls"]) == ({}, ["cut"])


@pytest.mark.parametrize(
    ("api", "garbled"),
    [
        ("gemini", Reply(calls=[Call("bash", '{"comm')])),
        ("chat", Failure(500, body={"error": {"message": "error parsing tool call: raw='{\"comm'"}})),
    ],
)
def test_a_call_that_the_server_could_not_parse_is_asked_for_again(api, garbled, standin, caller):
    standin.script = in_turn(garbled, Reply(calls=[LS]))
    assert caller.ask(api).tool_calls[0]["args"] == LS.args
    assert "malformed" in standin.requests[1].messages[-1].text
    assert caller.pauses == []


@every_api
def test_missing_and_repeated_ids_become_distinct(api, standin, caller):
    calls = [Call("bash", {"command": str(n)}, call_id) for n, call_id in enumerate(["same", "same", "", ""])]
    standin.script = in_turn(Reply(calls=calls, reasoning="Hm."), Reply("Four."))
    reply = caller.ask(api)
    assert len({call["id"] for call in reply.tool_calls if call["id"]}) == 4
    assert answer_and_go_on(api, caller, reply).text == "Four."
    assert [call.args for call in standin.requests[1].messages[1].calls] == [call.args for call in calls]
    assert standin.refusals == []


def test_a_sparse_server_is_understood_and_gets_its_signature_back(standin, caller):
    extra = {"google": {"thought_signature": "c2ln"}}
    call = {"function": {"name": "bash", "arguments": LS.args}, "extra_content": extra}
    standin.script = in_turn(
        Failure(200, body={"choices": [{"message": {"tool_calls": [call]}}]}), Reply("Two.")
    )
    reply = caller.ask("chat")
    assert reply.tool_calls[0]["args"] == LS.args
    answer_and_go_on("chat", caller, reply)
    assert standin.requests[1].body["messages"][1]["tool_calls"][0]["extra_content"] == extra
