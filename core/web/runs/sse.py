"""The wire format of server-sent events."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator

from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse

PING_SECONDS = 15
STREAM_SECONDS = 900  # The client then connects again, which checks that it still may.


def event(name: str, data: str, id: int | None = None) -> bytes:
    lines = [f"event: {name}", *([f"id: {id}"] if id else [])]
    lines += [f"data: {line}" for line in re.split(r"\r\n|\r|\n", data.strip())]
    return "\n".join([*lines, "\n"]).encode()


def json_event(name: str, data: object, id: int | None = None) -> bytes:
    return event(name, json.dumps(data, cls=DjangoJSONEncoder), id)


async def turns(news: asyncio.Event) -> AsyncIterator[bytes]:
    """A turn whenever there may be something to send. It gives what keeps the connection alive, if any."""
    yield b"retry: 1000\n\n"
    ends_at = time.monotonic() + STREAM_SECONDS
    while time.monotonic() < ends_at:
        try:
            async with asyncio.timeout(PING_SECONDS):
                await news.wait()
        except TimeoutError:
            yield b": ping\n\n"
        else:
            news.clear()
            yield b""


def response(stream: AsyncIterator[bytes]) -> StreamingHttpResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)
