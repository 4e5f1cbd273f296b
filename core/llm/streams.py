"""What the formats share when a reply is streamed.

Each puts the pieces together as the provider's unstreamed answer, and reads that as it always does.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from core.llm.failures import BrokenOff

OnText = Callable[[str], None]
Json = dict[str, Any]
Gather = Callable[[Iterator[Json], OnText], Json]

DONE: Json = {"type": "done"}


def whole(stream: Any, gather: Gather, on_text: OnText) -> Any:
    """The answer in a stream of OpenAI's or Anthropic's SDK, which is closed whatever happens."""
    with stream:
        if is_unstreamed(stream.response):
            return json.loads(stream.response.read())
        return gather(_events(stream), on_text)


def is_unstreamed(response: Any) -> bool:
    """Some servers ignore the request to stream, and a wrong address may answer with a page."""
    return response.headers.get("content-type", "").startswith(("application/json", "text/html"))


def _events(stream: Any) -> Iterator[Json]:
    # The SDKs' own iterators do not tell a finished stream from one that just stops.
    for sent in stream._iter_events():
        if sent.data.startswith("[DONE]"):
            yield DONE
            return
        try:
            event = json.loads(sent.data or "{}")
        except ValueError:
            raise BrokenOff from None
        if event.get("error") or event.get("type") == "error":
            error = event.get("error") or event
            error = error if isinstance(error, dict) else {"message": error}
            raise ValueError({**error, "code": error.get("code") or error.get("type")})
        yield event
