"""OpenAI's Chat Completions, with reasoning in the fields that compatible servers add."""

import time

from tests.support.standin.script import Call, Request, Turn
from tests.support.standin.wire import (
    Rejected,
    Shown,
    arguments,
    check_pairs,
    fragments,
    new_id,
    parsed,
    sign,
    text_of,
    words,
)


def key(headers):
    return headers.get("authorization", "").removeprefix("Bearer ")


def read(path, body, binds_reasoning):
    system, turns = [], []
    if not body["messages"] or body.get("tools") == []:
        raise Rejected("Invalid 'messages' or 'tools': empty array.", code="empty_array")
    for index, message in enumerate(body["messages"]):
        content = message.get("content")
        if content == [] or (content is None and not message.get("tool_calls")):
            raise Rejected(f"Invalid value for 'messages[{index}].content': expected a string.")
        for part in content if isinstance(content, list) else []:
            if part["type"] != "text" and (
                message["role"] != "user" or part["type"] not in ("image_url", "file")
            ):
                raise Rejected(f"Invalid value: '{part['type']}' in a message with role '{message['role']}'.")
        for detail in message.get("reasoning_details", []):
            if detail.get("signature") != sign(detail["text"]):
                raise Rejected("Invalid `signature` in `thinking` block")
        if message["role"] in ("system", "developer"):
            system.append(text_of(content))
            continue
        calls = [read_call(call["id"], call["function"]) for call in message.get("tool_calls", [])]
        turns.append(Turn(message["role"], text_of(content), calls, message.get("tool_call_id", "")))
    check_pairs(
        turns,
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
        "'tool_call_id'. The following tool_call_ids did not have response messages: {}",
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with "
        "'tool_calls'.",
        "Invalid parameter: Duplicate value for 'tool_call_id' of '{}'.",
    )
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    return Request(body["model"], "\n\n".join(system), tools, turns, body)


def read_call(call_id, function):
    args = parsed(Call(function["name"], function["arguments"]))
    if args is None or not call_id or not function["name"]:
        raise Rejected("Invalid tool call: it needs an id, a name and a JSON object as its arguments.")
    return Call(function["name"], args, call_id)


def write(request, reply, usage):
    message = {"role": "assistant", "content": reply.text or None, "refusal": None, "annotations": []}
    if reply.refused:
        message |= {"content": None, "refusal": reply.text or "I can't help with that."}
    if reply.reasoning:
        detail = {"type": "reasoning.text", "text": reply.reasoning, "signature": sign(reply.reasoning)}
        message |= {"reasoning_content": reply.reasoning, "reasoning_details": [detail]}
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": new_id("call_") if call.id is None else call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments(call)},
            }
            for call in reply.calls
        ]
    ending = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
        },
    }


def stream(request, reply, whole):
    [choice] = whole["choices"]
    message = choice["message"]
    head = {**whole, "object": "chat.completion.chunk", "usage": None}

    def chunk(ending=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": ending}]}

    yield chunk(role="assistant", content="", refusal=None)
    for detail in message.get("reasoning_details", []):
        for word in words(detail["text"]):
            yield chunk(reasoning_content=word, reasoning_details=[{"type": detail["type"], "text": word}])
        yield chunk(reasoning_details=[{"type": detail["type"], "signature": detail["signature"]}])
    yield from (Shown(chunk(content=word)) for word in words(message["content"]))
    yield from (chunk(refusal=word) for word in words(message["refusal"]))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield chunk(tool_calls=[{**call, "index": index, "function": {**call["function"], "arguments": ""}}])
        for piece in fragments(call["function"]["arguments"]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk(choice["finish_reason"])
    if request.body.get("stream_options", {}).get("include_usage"):
        yield {**head, "choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def error(status, rejected, retry_after):
    kind = "invalid_request_error"
    message, code = str(rejected), rejected.code
    if rejected.kind == "key":
        status, code, message = 401, "invalid_api_key", f"Incorrect API key provided: {message}."
    elif rejected.kind == "model":
        status, code = 404, "model_not_found"
        message = f"The model `{message}` does not exist or you do not have access to it."
    elif rejected.kind == "overflow":
        code, message = "context_length_exceeded", "Your input exceeds the context window of this model."
    elif rejected.kind == "quota":
        status, kind, code = 429, "insufficient_quota", "insufficient_quota"
        message = "You exceeded your current quota, please check your plan and billing details."
    elif status == 429:
        kind, code, message = (
            "requests",
            "rate_limit_exceeded",
            "Rate limit reached on requests per min (RPM).",
        )
    elif status >= 500:
        kind, message = "server_error", "The server had an error while processing your request."
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
