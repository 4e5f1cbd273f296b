"""Puts the streams of OpenAI's two formats together."""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage

from core.llm.failures import BrokenOff
from core.llm.streams import DONE, Json, OnText


def response(events: Iterator[Json], on_text: OnText) -> Json:
    text, items, ended = "", [], None
    for event in events:
        match event.get("type"):
            case "response.output_text.delta":
                on_text(text := text + event["delta"])
            case "response.output_item.done":
                items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                ended = event["response"]
    if not ended:
        raise BrokenOff
    return {**ended, "output": ended.get("output") or items}


def completion(events: Iterator[Json], on_text: OnText) -> Json:
    answer: Json = {}
    choice: Json = {}
    message = _Message()
    done = False
    for event in events:
        done = event is DONE
        answer |= _given(event)
        for piece in (event.get("choices") or [])[:1]:
            choice |= _given(piece)
            if message.add(piece.get("delta") or {}):
                on_text(message.fields["content"])
    # A proxy may sign off properly although its own source broke off, so [DONE] alone proves nothing.
    if not (choice.get("finish_reason") or choice.get("error") or (done and answer.get("usage"))):
        raise BrokenOff
    if choice.get("finish_reason") == "error" and not choice.get("error"):
        raise BrokenOff
    return {**answer, "choices": [{**choice, "message": message.fields}]}


class _Message:
    def __init__(self) -> None:
        self.fields: Json = {"content": None, "tool_calls": [], "reasoning_details": []}
        self.open_calls: dict[int | None, Json] = {}

    def add(self, delta: Json) -> bool:
        """Whether there is more text to show."""
        if isinstance(delta.get("content"), list):  # Blocks, with reasoning among them.
            delta["content"] = str(AIMessage(delta["content"]).text)
        for name in ("content", "refusal", "reasoning_content"):
            if delta.get(name):
                self.fields[name] = (self.fields.get(name) or "") + delta[name]
        for piece in delta.get("reasoning_details") or []:
            self._add_reasoning(piece)
        for piece in delta.get("tool_calls") or []:
            self._add_call(piece)
        return bool(delta.get("content"))

    def _add_reasoning(self, piece: Json) -> None:
        """A signature covers a whole block. OpenRouter may give every block the index 0."""
        blocks = self.fields["reasoning_details"]
        last = blocks[-1] if blocks else {}
        words = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if words and same and not last.get("signature"):
            last |= {**_given(piece), words: (last.get(words) or "") + (piece.get(words) or "")}
        else:
            blocks.append(piece)

    def _add_call(self, piece: Json) -> None:
        index, function = piece.get("index"), piece.get("function") or {}
        call = self.open_calls.get(index)
        # Some servers number no call, or all alike; others repeat the name and id in every piece.
        another = piece["id"] != (call or {}).get("id") if piece.get("id") else index is None
        if call is None or (another and function.get("name") and call["function"].get("name")):
            call = self.open_calls[index] = {"function": {}}
            self.fields["tool_calls"].append(call)
        arguments: Any = function.get("arguments")
        if isinstance(arguments, str):
            function["arguments"] = call["function"].get("arguments", "") + arguments
        call |= {**_given(piece), "function": call["function"] | _given(function)}


def _given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value not in (None, "")}
