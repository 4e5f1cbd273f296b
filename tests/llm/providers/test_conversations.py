"""Conversations with each provider's package, over HTTP."""

import copy
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI

from core.catalog.model_names import resolve
from core.llm.history import prepare
from tests.llm.providers.conftest import MODELS, TOOLS, every_api, in_turn
from tests.support.standin import Call, Reply

LS = Call("bash", {"command": "ls"})
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def results(reply, *texts, **options):
    return [
        ToolMessage(text, tool_call_id=call["id"], id=f"result-{text}", **options)
        for call, text in zip(reply.tool_calls, texts, strict=True)
    ]


def said(request):
    return [(turn.role, turn.text) for turn in request.messages]


def values(node, key):
    """Every value under that key, at any depth."""
    if isinstance(node, dict):
        return [v for name, child in node.items() for v in ([child] if name == key else values(child, key))]
    return [v for child in node for v in values(child, key)] if isinstance(node, list) else []


@every_api
def test_tool_calls_and_their_results_make_the_round_trip(api, standin, caller):
    calls = [LS, Call("bash", {"command": "wc 보고서"})]
    standin.script = in_turn(Reply("Looking.", calls), Reply("Two."))
    history = [SystemMessage("Be brief."), HumanMessage("Count.", id="first")]

    first = caller.ask(api, history)
    assert [(call["name"], call["args"]) for call in first.tool_calls] == [(c.name, c.args) for c in calls]
    assert first.response_metadata["broken_calls"] == []
    history += [first, *results(first, "1.10", '{"a": NaN}')]
    before = copy.deepcopy((history, TOOLS))
    assert caller.ask(api, history).text == "Two."

    request = standin.requests[-1]
    assert (request.api, request.system, request.tools) == (api, "Be brief.", ["bash"])
    assert said(request) == [
        ("user", "Count."),
        ("assistant", "Looking."),
        ("tool", "1.10"),
        ("tool", '{"a": NaN}'),
    ]
    assert [call.args for call in request.messages[1].calls] == [call.args for call in calls]
    assert (history, TOOLS) == before
    assert "ours-" not in json.dumps(request.body)
    assert standin.refusals == []


@pytest.mark.parametrize(
    ("api", "field"),
    [
        ("chat", "signature"),
        ("responses", "encrypted_content"),
        ("anthropic", "signature"),
        ("gemini", "thoughtSignature"),
    ],
)
def test_reasoning_is_no_part_of_the_text_and_goes_back_signed(api, field, standin, caller):
    standin.binds_reasoning = True
    standin.script = in_turn(
        Reply(calls=[LS], reasoning="Hm."), Reply("Two.", reasoning="So."), Reply("Yes.")
    )
    history = [SystemMessage("Be brief."), HumanMessage("Count.")]
    first = caller.ask(api, history)
    history += [first, *results(first, "a b")]
    second = caller.ask(api, history)
    caller.ask(api, [*history, second, HumanMessage("Sure?")])

    assert (first.text, second.text) == ("", "Two.")
    signatures = values(standin.requests[-1].body, field)
    assert len(signatures) == 2
    assert all(signature in first.model_dump_json() + second.model_dump_json() for signature in signatures)
    assert standin.refusals == []


def test_reasoning_that_a_summary_made_stale_is_dropped_once(standin, caller):
    standin.binds_reasoning = True
    standin.script = lambda request: Reply(calls=[LS], reasoning=f"Step {len(request.messages)}.")
    first = caller.ask("anthropic")
    history = [HumanMessage("A summary."), first, *results(first, "a")]
    for _ in range(2):
        reply = caller.ask("anthropic", history)
        history += [reply, *results(reply, "b")]

    assert len(standin.refusals) == 1
    assert "bound to a different conversation" in standin.refusals[0]
    assert values(standin.requests[-1].body, "thinking") == ["Step 3."]


@every_api
def test_an_altered_signature_is_refused_and_the_call_recovers(api, standin, caller):
    standin.script = in_turn(Reply(calls=[LS], reasoning="Hm."), Reply("Two."))
    first = caller.ask(api)
    dumped = first.model_dump()
    fields = ("signature", "encrypted_content", first.tool_calls[0]["id"])
    [signature] = [value for field in fields for value in values(dumped, field)]
    altered = AIMessage(**json.loads(json.dumps(dumped).replace(signature, "AAAA" + signature[4:])))

    assert caller.ask(api, [HumanMessage("Count."), altered, *results(first, "a")]).text == "Two."
    assert len(standin.refusals) == 1


@every_api
@pytest.mark.parametrize("earlier", MODELS)
def test_a_conversation_can_move_to_another_model(earlier, api, standin, caller):
    standin.script = in_turn(Reply(calls=[LS], reasoning="Hm."), Reply("Two."))
    first = caller.ask(earlier)
    assert caller.ask(api, [HumanMessage("Count."), first, *results(first, "a")]).text == "Two."
    assert standin.refusals == []


@every_api
def test_ids_reused_across_turns_keep_their_own_results(api, standin, caller):
    standin.script = lambda request: Reply(calls=[Call("bash", {"command": "ls"}, "call_0")], reasoning="Hm.")
    history = [HumanMessage("Count.")]
    for text in ("one", "two", "three"):
        reply = caller.ask(api, history)
        history += [reply, *results(reply, text)]
    caller.ask(api, history)

    assert [text for role, text in said(standin.requests[-1]) if role == "tool"] == ["one", "two", "three"]
    assert "skip_thought" not in json.dumps(standin.requests[-1].body)
    assert standin.refusals == []


@every_api
def test_an_untidy_history_makes_a_valid_request(api, standin, caller):
    calls = [{"name": "bash", "args": {}, "id": name} for name in ("a", "functions.bash:1", "stopped")]
    caller.ask(
        api,
        [
            SystemMessage([{"type": "text", "text": "Be brief."}, {"type": "text", "text": "Skills: none."}]),
            HumanMessage("Count."),
            ToolMessage("Left by a summary.", tool_call_id="gone"),
            HumanMessage(""),
            AIMessage(""),
            HumanMessage([{"type": "text", "text": "Now \ud83d."}]),
            AIMessage(" ", tool_calls=calls, name="the writer"),
            ToolMessage("", tool_call_id="functions.bash:1", status="error"),
            HumanMessage("A report came."),
            ToolMessage([{"type": "text", "text": "No such file."}], tool_call_id="a", status="error"),
            HumanMessage("And another."),
        ],
    )
    [request] = standin.requests
    assert request.system == "Be brief.\n\nSkills: none."
    assert said(request) == [
        ("user", "Count.\n\nLeft by a summary.\n\nNow ?."),
        ("assistant", ""),
        ("tool", "No such file."),
        ("tool", "(no output)"),
        ("tool", "This call was interrupted and has no result."),
        ("user", "A report came.\n\nAnd another."),
    ]
    if api == "chat":
        assert not any(isinstance(message["content"], list) for message in request.body["messages"])


@every_api
def test_a_history_that_ends_with_the_model_and_has_no_tools(api, standin, caller):
    caller.ask(api, [HumanMessage("Count."), AIMessage("Waiting.")], tools=[])
    assert said(standin.requests[0])[-1] == ("user", "Continue.")


@pytest.mark.parametrize("api", ["responses", "anthropic", "gemini"])
def test_an_image_in_a_result_reaches_the_model(api, standin, caller):
    call = AIMessage("", tool_calls=[{"name": "bash", "args": {}, "id": "a"}])
    image = ToolMessage([{"type": "image", "base64": PIXEL, "mime_type": "image/png"}], tool_call_id="a")
    caller.ask(api, [HumanMessage("Look."), call, image])
    assert PIXEL[:40] in json.dumps(standin.requests[0].body)


def test_gemini_gets_the_history_that_its_sdk_would_have_written(standin, caller):
    standin.script = lambda request: Reply("So.", [Call("bash", {"snake_case": None, "n": [1.5]})], "Hm.")
    first = caller.ask("gemini")
    unsigned = AIMessage("", tool_calls=[{"name": "bash", "args": {}, "id": "a"}])
    image = ToolMessage([{"type": "image", "base64": PIXEL, "mime_type": "image/png"}], tool_call_id="a")
    history = [HumanMessage("Count."), first, *results(first, "a"), unsigned, image]
    caller.ask("gemini", history)
    model = resolve("gemini")
    plain = ChatGoogleGenerativeAI(model=model.id, base_url=model.base_url, api_key=model.api_key)
    plain.invoke(prepare(history, model))
    ours, theirs = (json.dumps(request.body["contents"], sort_keys=True) for request in standin.requests[1:])
    assert ours == theirs.replace("mime_type", "mimeType")  # Google takes either spelling.


def test_anthropic_is_asked_to_cache_the_prompt_and_the_conversation(standin, caller):
    caller.ask("anthropic", [SystemMessage("Be brief."), HumanMessage("Count.")])
    body = standin.requests[0].body
    assert body["cache_control"] == body["system"][-1]["cache_control"] == {"type": "ephemeral"}


def test_openai_is_asked_to_store_nothing(standin, caller):
    caller.ask("responses")
    assert standin.requests[0].body["store"] is False


@every_api
@pytest.mark.long
def test_two_hundred_calls_are_in_flight_at_once(api, standin, caller):
    everyone = threading.Barrier(200, timeout=60)

    def script(request):
        everyone.wait()
        return Reply(request.messages[0].text)

    standin.script = script
    texts = [str(number) for number in range(200)]
    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(lambda text: caller.ask(api, [HumanMessage(text)]).text, texts)) == texts
