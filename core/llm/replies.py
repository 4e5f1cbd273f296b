"""Turns what a provider gave into a message that an agent loop can act on, store and send back."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple
from uuid import uuid4

import ormsgpack
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, ToolCall

from core.catalog.model_names import Model
from core.llm.failures import ModelFailure

# Keys of additional_kwargs.
RAW_CALLS = "raw_calls"
CALL_EXTRAS = "call_extras"
REASONING_FIELDS = ("reasoning_content", "reasoning_details")
GEMINI_SIGNATURES = "__gemini_function_call_thought_signatures__"


class Flaw(NamedTuple):
    cause: str
    nudge: str


EMPTY = Flaw("gave an empty reply", "Your reply was empty. Answer in text, or call a tool.")
CUT_OFF = Flaw(
    "was cut off at its output token limit",
    "Your reply was cut off at the output limit and discarded. Give a much shorter one.",
)
GARBLED = Flaw(
    "wrote a malformed tool call",
    "Your tool call was malformed and was not run. Make it again, with short, valid JSON arguments.",
)


def flaw(reply: AIMessage, model: Model) -> Flaw | None:
    """Why the model must be asked again, if it must. Raises where asking again would not help."""
    metadata = reply.response_metadata
    ending = metadata.get("normalized_finish_reason")
    blocked = (metadata.get("prompt_feedback") or {}).get("block_reason")
    if blocked or ending in ("refusal", "content_filter"):
        words = [block["refusal"] for block in reply.content_blocks if block["type"] == "refusal"]
        reason = " ".join(filter(None, words)) or getattr(blocked, "value", blocked)
        reason = reason or metadata.get("stop_reason") or metadata.get("finish_reason")
        what = "refused to answer" if ending == "refusal" else "was stopped by a content filter"
        raise ModelFailure(f"{model.name} {what} ({reason}). Reword the task, or choose another model.")
    if ending == "context_exceeded":
        raise ContextOverflowError(f"The context of {model.name} filled up while it was answering.")
    if "MALFORMED" in str(metadata.get("finish_reason")):
        return GARBLED
    if any(_raw_calls(reply)):
        return None
    if ending == "length":
        return CUT_OFF
    return None if reply.text.strip() else EMPTY


def mend(reply: AIMessage) -> AIMessage:
    """The reply as plain JSON, with a distinct id and an object of arguments for every call."""
    raw = list(_raw_calls(reply))
    cut_off = reply.response_metadata.get("normalized_finish_reason") == "length"
    calls: list[ToolCall] = []
    broken = []
    for position, (call_id, name, arguments) in enumerate(raw, 1):
        if not call_id or any(call["id"] == call_id for call in calls):
            call_id = f"call_{uuid4().hex[:24]}"
        args = _arguments(arguments)
        if args is None or not name or (cut_off and position == len(raw)):
            args = {}
            broken.append(call_id)
        calls.append(ToolCall(name=name or "unnamed", args=args, id=call_id, type="tool_call"))
    mended = AIMessage(
        reply.content,
        additional_kwargs=_pick(reply.additional_kwargs, GEMINI_SIGNATURES, CALL_EXTRAS, *REASONING_FIELDS),
        response_metadata=_pick(reply.response_metadata, "model_provider", "model_name", "finish_reason"),
        usage_metadata=reply.usage_metadata,
    )
    mended.response_metadata["broken_calls"] = broken
    return with_calls(mended, calls)


def with_calls(message: AIMessage, calls: list[ToolCall]) -> AIMessage:
    """A copy with these calls, also in the content blocks that repeat them."""
    content = message.content
    if isinstance(content, list):
        remaining = iter(calls)
        content = []
        for block in message.content:
            if not isinstance(block, dict) or block.get("type") not in ("tool_use", "function_call"):
                content.append(block)
            elif call := next(remaining, None):
                content.append(_call_block(block, call))
    return message.model_copy(update={"content": content, "tool_calls": calls})


def _call_block(block: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    if block["type"] == "tool_use":
        return {**block, "id": call["id"], "name": call["name"], "input": call["args"]}
    arguments = json.dumps(call["args"], ensure_ascii=False, separators=(",", ":"))
    return {
        **block,
        "call_id": call["id"],
        "name": call["name"],
        "arguments": arguments,
        "status": "completed",
    }


def _raw_calls(reply: AIMessage) -> Iterator[tuple[str | None, str | None, Any]]:
    """Each call's id, name and arguments. Only OpenAI's formats give the arguments unparsed."""
    if RAW_CALLS in reply.additional_kwargs:
        for call in reply.additional_kwargs[RAW_CALLS]:
            yield call["id"], call.get("name"), call.get("arguments")
    else:
        for call in [*reply.tool_calls, *reply.invalid_tool_calls]:
            yield call["id"], call["name"], call["args"]


def _arguments(value: Any) -> dict[str, Any] | None:
    try:
        if isinstance(value, str):
            # Not strict: models leave real line breaks in strings.
            value = json.loads(value.strip() or "{}", strict=False)
        # Python reads NaN and half a surrogate pair, which no provider or database takes.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        ormsgpack.packb(value)  # Nor does a checkpoint take a number past 64 bits, or very deep nesting.
    except (ValueError, TypeError, RecursionError):
        return None
    return {} if value is None else value if isinstance(value, dict) else None


def _pick(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}
