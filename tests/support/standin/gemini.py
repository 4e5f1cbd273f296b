"""Google's generateContent."""

import base64
import json
import re

from tests.support.standin.script import Call, Request, Turn
from tests.support.standin.wire import (
    Rejected,
    Shown,
    check_pairs,
    is_sealed,
    new_id,
    parsed,
    seal,
    text_of,
    words,
)

STATUSES = {
    400: "INVALID_ARGUMENT",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
UNSIGNED = "skip_thought_signature_validator"
RPC = "type.googleapis.com/google.rpc."


def key(headers):
    return headers.get("x-goog-api-key", "")


def read(path, body, binds_reasoning):
    model = path.partition("/models/")[2].rpartition(":")[0]
    if not body.get("contents") or body["contents"][-1]["role"] != "user":
        raise Rejected("Please ensure that single turn requests end with a user role.")
    turns, unsigned = [], False
    for content in body["contents"]:
        parts = content.get("parts")
        if not parts or parts == [{"text": ""}]:
            raise Rejected("Unable to submit request because it must have a text parameter.")
        for part in parts:
            _check_signature(part.get("thoughtSignature"))
        text = text_of([part for part in parts if not part.get("thought")])
        calling = [part for part in parts if "functionCall" in part]
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        if content["role"] == "model":
            calls = [part["functionCall"] for part in calling]
            # Results are matched to calls by name and order.
            turns.append(
                Turn("assistant", text, [Call(c["name"], c.get("args", {}), c["name"]) for c in calls])
            )
            unsigned |= bool(calling) and "thoughtSignature" not in calling[0]
        elif results:
            turns += [Turn("tool", _result(result["response"]), call_id=result["name"]) for result in results]
        else:
            turns.append(Turn("user", text))
            unsigned = False  # Only the calls since the user last spoke need signatures.
    if unsigned and re.match(r"gemini-[3-9]", model):
        raise Rejected("Function call is missing a thought_signature in functionCall parts.")
    check_pairs(
        turns,
        "Please ensure that the number of function response parts is equal to the number of function call "
        "parts of the function call turn.",
        "Please ensure that function response turn comes immediately after a function call turn.",
    )
    tools = [function["name"] for tool in body.get("tools", []) for function in tool["functionDeclarations"]]
    return Request(model, text_of(body.get("systemInstruction", {}).get("parts")), tools, turns, body)


def _check_signature(signature):
    if signature in (None, UNSIGNED):
        return
    value = base64.urlsafe_b64decode(signature).decode(errors="replace")
    if value != UNSIGNED and not is_sealed(value):
        raise Rejected("Corrupted thought signature.")


def _result(response):
    value = response.get("output", response.get("error", response))
    return value if isinstance(value, str) else json.dumps(value)


def write(request, reply, usage):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [
        {"functionCall": {"name": call.name, "args": parsed(call), **({"id": call.id} if call.id else {})}}
        for call in reply.calls
    ]
    if reply.calls or (parts and reply.reasoning):
        parts[-len(reply.calls)]["thoughtSignature"] = base64.b64encode(seal().encode()).decode()
    if reply.reasoning:
        parts.insert(0, {"text": reply.reasoning, "thought": True})
    ending = "MAX_TOKENS" if reply.cut_off else "STOP"
    if reply.refused:
        parts, ending = [], "SAFETY"
    elif any(parsed(call) is None for call in reply.calls):
        parts, ending = [], "MALFORMED_FUNCTION_CALL"
    content = {"role": "model", **({"parts": parts} if parts else {})}
    return {
        "candidates": [{"content": content, "finishReason": ending, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.input + usage.output,
        },
        "modelVersion": request.model,
        "responseId": new_id(""),
    }


def stream(request, reply, whole):
    [candidate] = whole["candidates"]
    so_far = dict.fromkeys(
        ["promptTokenCount", "totalTokenCount"], whole["usageMetadata"]["promptTokenCount"]
    )

    def chunk(part, usage=so_far, **ending):
        content = {"role": "model", "parts": [part]}
        return {**whole, "candidates": [{"content": content, "index": 0, **ending}], "usageMetadata": usage}

    last = {"text": ""}
    for part in candidate["content"].get("parts", []):
        if "functionCall" in part:
            yield chunk(part)
        elif part.get("thought"):
            yield from (chunk({**part, "text": word}) for word in words(part["text"]))
        else:
            yield from (Shown(chunk({"text": word})) for word in words(part["text"]))
            last = {**part, "text": ""}  # The signature of a text follows it.
    yield chunk(last, whole["usageMetadata"], finishReason=candidate["finishReason"])


def error(status, rejected, retry_after):
    message, details = str(rejected), []
    if rejected.kind == "key":
        status, message = 400, "API key not valid. Please pass a valid API key."
        details = [{"@type": f"{RPC}ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}]
    elif rejected.kind == "model":
        status, message = 404, f"models/{message} is not found for API version v1beta."
    elif rejected.kind == "overflow":
        message = "The input token count exceeds the maximum number of tokens allowed."
    elif rejected.kind == "quota" or status == 429:
        status, message = 429, "You exceeded your current quota, please check your plan and billing details."
        quota = f"GenerateRequestsPer{'Day' if rejected.kind == 'quota' else 'Minute'}PerProjectPerModel"
        details = [{"@type": f"{RPC}QuotaFailure", "violations": [{"quotaId": quota}]}]
    elif status >= 500:
        message = "The model is overloaded. Please try again later."
    if retry_after is not None:
        details.append({"@type": f"{RPC}RetryInfo", "retryDelay": f"{retry_after}s"})
    detail = {
        "code": status,
        "message": message,
        "status": STATUSES.get(status, "INTERNAL"),
        "details": details,
    }
    return status, {"error": detail}
