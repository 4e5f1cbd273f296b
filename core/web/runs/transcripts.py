"""A journal entry as something to read. Agents write the entries, so no shape is taken for granted."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.runs.models import JournalEntry

MAX_SHOWN = 20_000
MAX_CALLS = 100
LABELS = {"input": "Input", "reply": "Model", "result": "Result", "summary": "Summary of earlier messages"}
THOUGHTS = ("thinking", "reasoning", "redacted_thinking")
# Some providers list the calls among the content too.
CALLS = ("tool_use", "tool_call", "function_call")


@dataclass(frozen=True)
class Line:
    kind: str
    label: str
    at: datetime
    text: str
    thoughts: str
    tool: str
    failed: bool
    calls: list[tuple[str, str]]


def line(entry: JournalEntry) -> Line:
    message = _field(entry.data, "data")
    if not isinstance(message, dict):
        message = {"content": _field(entry.data, "text") or _plain(entry.data)}
    blocks = _list(message.get("content"))
    calls = _list(message.get("tool_calls")) + _list(message.get("invalid_tool_calls"))
    return Line(
        kind=entry.kind,
        label=LABELS.get(entry.kind, entry.kind),
        at=entry.created_at,
        text=_joined([_text(block) for block in blocks]),
        thoughts=_joined([_thought(block) for block in blocks if _field(block, "type") in THOUGHTS]),
        tool=_plain(message.get("name"))[:100],
        failed=message.get("status") == "error",
        calls=[(_plain(_field(call, "name"))[:100], _arguments(call)) for call in calls[:MAX_CALLS]],
    )


def _text(block: Any) -> str:
    kind = _field(block, "type")
    if kind in THOUGHTS + CALLS:
        return ""
    if kind == "text":
        return _plain(block.get("text"))
    return f"[{kind}]" if isinstance(kind, str) else _plain(block)


def _thought(block: dict[str, Any]) -> str:
    summary = [_field(part, "text") for part in _list(block.get("summary"))]
    return _joined([_plain(text) for text in [block.get("thinking"), block.get("reasoning"), *summary]])


def _arguments(call: Any) -> str:
    arguments = _field(call, "args")
    if isinstance(arguments, dict):
        return _cut("\n".join(f"{name}: {_plain(value)}" for name, value in arguments.items()))
    return _cut(_plain(arguments or call))


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _joined(texts: list[str]) -> str:
    return _cut("\n\n".join(filter(None, texts)))


def _cut(text: str) -> str:
    if len(text) <= MAX_SHOWN:
        return text
    return f"{text[:MAX_SHOWN]}\n\n[{len(text) - MAX_SHOWN:,} more characters are not shown.]"
