"""Shapes a conversation into one that the provider accepts. The caller's messages are left as they are."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from core.catalog.model_names import Model
from core.llm.replies import GEMINI_SIGNATURES, with_calls

# Keys of response_metadata: who signed a reply's reasoning, and that it was given without earlier reasoning.
SIGNER = "signer"
FRESH_START = "fresh_start"

CACHE = {"type": "ephemeral"}
NO_RESULT = "This call was interrupted and has no result."


def signer(model: Model) -> str:
    return f"{model.provider}{'' if model.hosted else '-compatible'}:{model.id}"


def prepare(messages: list[BaseMessage], model: Model, *, reasoning: bool = True) -> list[BaseMessage]:
    """One system message, then turns that end with the user's, in which every call has its one result."""
    turns = list(_turns(messages))
    replies = [reply for reply, _ in turns]
    starts = [at for at, reply in enumerate(replies) if reply and reply.response_metadata.get(FRESH_START)]
    signed_from = max(starts, default=0) if reasoning else len(turns)

    shaped: list[BaseMessage] = []
    used: set[str] = set()
    for position, (reply, following) in enumerate(turns):
        if reply and (reply.tool_calls or reply.text.strip()):
            signed = position >= signed_from and reply.response_metadata.get(SIGNER) == signer(model)
            sent = _renamed(_signed(reply) if signed else _plain(reply), used)
            shaped.append(sent)
            results = {m.tool_call_id: m for m in following if isinstance(m, ToolMessage)}
            for call, renamed in zip(reply.tool_calls, sent.tool_calls, strict=True):
                shaped.append(_result(results.get(call["id"] or ""), renamed["id"], model))
            answered = {call["id"] for call in reply.tool_calls}
            following = [
                m for m in following if not (isinstance(m, ToolMessage) and m.tool_call_id in answered)
            ]
        # A result whose call is gone is passed on as the user's text.
        shaped += [HumanMessage(message.content) for message in following]
    shaped = list(_alternating(shaped))
    if not shaped or isinstance(shaped[-1], AIMessage):
        shaped.append(HumanMessage("Continue."))

    if system := _joined([message for message in messages if isinstance(message, SystemMessage)]):
        if model.provider == "anthropic" and isinstance(system, str):
            # Lets agents of one kind share their tools and prompt; the request marks the rest.
            system = [{"type": "text", "text": system, "cache_control": CACHE}]
        shaped.insert(0, SystemMessage(system))
    return shaped


def _turns(messages: list[BaseMessage]) -> Iterator[tuple[AIMessage | None, list[BaseMessage]]]:
    """Each reply of the model, with what came after it."""
    reply: AIMessage | None = None
    following: list[BaseMessage] = []
    for message in messages:
        if isinstance(message, AIMessage):
            yield reply, following
            reply, following = message, []
        elif not isinstance(message, SystemMessage):
            following.append(message)
    yield reply, following


def _signed(reply: AIMessage) -> AIMessage:
    # Our own id and the agent's name mean nothing to a provider, and some refuse them.
    return reply.model_copy(update={"id": None, "name": None})


def _plain(reply: AIMessage) -> AIMessage:
    return AIMessage(_encodable(reply.text) if reply.text.strip() else [], tool_calls=reply.tool_calls)


def _renamed(reply: AIMessage, used: set[str]) -> AIMessage:
    """Gives a call whose id an earlier one had a new id, the same in every request."""
    calls = []
    for call in reply.tool_calls:
        call_id = call["id"] or "call"
        while call_id in used:
            call_id = f"{call_id}_{len(used)}"
        used.add(call_id)
        calls.append(call.copy())
        calls[-1]["id"] = call_id
    renamed = with_calls(reply, calls)
    if signatures := reply.additional_kwargs.get(GEMINI_SIGNATURES):
        moved = {
            new["id"]: signatures.get(old["id"]) for old, new in zip(reply.tool_calls, calls, strict=True)
        }
        renamed.additional_kwargs = {GEMINI_SIGNATURES: moved}
    return renamed


def _result(result: ToolMessage | None, call_id: str | None, model: Model) -> ToolMessage:
    content = (_joined([result]) or "(no output)") if result else NO_RESULT
    status = result.status if result else "error"
    if model.provider == "google" and isinstance(content, str):
        # LangChain parses a result that looks like JSON, which would turn the text 1.10 into 1.1.
        content = json.dumps({"error" if status == "error" else "output": content})
    return ToolMessage(content, tool_call_id=call_id, status=status)


def _alternating(messages: list[BaseMessage]) -> Iterator[BaseMessage]:
    """Many local models' chat templates refuse two user messages in a row."""
    for human, group in groupby(messages, lambda message: isinstance(message, HumanMessage)):
        if not human:
            yield from group
        elif content := _joined(list(group)):
            yield HumanMessage(content)


def _joined(messages: list[BaseMessage]) -> Any:
    """The messages' content without its blank parts: one string, unless there is more than text."""
    blocks = []
    for message in messages:
        for block in [message.content] if isinstance(message.content, str) else message.content:
            if isinstance(block, dict) and block.get("type") != "text":
                blocks.append(block)
            elif (text := block if isinstance(block, str) else block.get("text", "")).strip():
                blocks.append({"type": "text", "text": _encodable(text)})
    if all(block.get("type") == "text" for block in blocks):
        return "\n\n".join(block["text"] for block in blocks)
    return blocks


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
