"""Reading a view's event stream on an event loop of its own, as the server would."""

import asyncio
import json
import queue
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()


@dataclass
class Event:
    name: str
    id: str | None
    text: str

    @property
    def data(self):
        return json.loads(self.text)


class Stream:
    def __init__(self):
        self.chunks = queue.Queue()
        self.seen = []
        self.deadline = time.monotonic() + 60

    def __iter__(self):
        while (chunk := self.chunks.get(timeout=max(0, self.deadline - time.monotonic()))) is not None:
            fields = [line.partition(": ")[::2] for line in chunk.decode().split("\n")]
            if name := dict(fields).get("event"):
                text = "\n".join(value for key, value in fields if key == "data")
                self.seen.append(Event(name, dict(fields).get("id"), text))
                yield self.seen[-1]

    def next(self, name, holding=""):
        return next(event for event in self if event.name == name and holding in event.text)


@contextmanager
def opened(client, path, **headers):
    response = client.get(path, headers=headers)
    assert (response.status_code, response["Content-Type"]) == (200, "text/event-stream")
    stream, closed = Stream(), threading.Event()

    async def read():
        try:
            async for chunk in response.streaming_content:
                for event in chunk.split(b"\n\n"):
                    stream.chunks.put(event)
        finally:
            stream.chunks.put(None)
            closed.set()

    reading = asyncio.run_coroutine_threadsafe(read(), loop)
    try:
        yield stream
    finally:
        reading.cancel()
        closed.wait(5)
