"""What the formats share. Each format's module has `key`, `read`, `write`, `stream` and `error`."""

import base64
import hashlib
import json
import re
import secrets


class Rejected(Exception):
    """A request that the provider would refuse. `kind` is key, model, overflow, quota or invalid."""

    def __init__(self, message="", kind="invalid", code=None):
        super().__init__(message or kind)
        self.kind = kind
        self.code = code


class Shown(dict):
    """An event of a stream that carries visible text."""


def words(text):
    return re.findall(r"\s*\S+|\s+", text or "")


def fragments(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def new_id(prefix):
    return f"{prefix}{secrets.token_hex(12)}"


def sign(*content):
    return base64.b64encode(hashlib.sha256(json.dumps(content).encode()).digest()[:30]).decode()


def seal():
    """An opaque value in which any change shows."""
    nonce = secrets.token_hex(8)
    return nonce + sign(nonce)


def is_sealed(value):
    return value[16:] == sign(value[:16])


def text_of(content):
    if isinstance(content, list):
        return "\n\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def arguments(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def parsed(call):
    """The call's arguments, or None where they are broken."""
    try:
        value = json.loads(arguments(call))
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def check_pairs(turns, unanswered, orphan, repeated=None):
    """Each call is answered straight after its turn, and nothing else is. Takes the provider's wording."""
    waiting, seen = [], set()
    for turn in [*turns, None]:
        if turn and turn.role == "tool":
            if turn.call_id not in waiting:
                raise Rejected(orphan.format(turn.call_id))
            waiting.remove(turn.call_id)
            continue
        if waiting:
            raise Rejected(unanswered.format(", ".join(waiting)))
        waiting = [call.id for call in turn.calls] if turn else []
        for call_id in waiting:
            if repeated and call_id in seen:
                raise Rejected(repeated.format(call_id))
            seen.add(call_id)
