"""Run pages' event streams.

One task, with one thread, reads for all of them, and a run's streams share what it rendered. Board
messages go first and at once. The other parts wait their turn, so a burst of changes costs one render.
A stream holds only its place, never a queue: a slow reader gets the newest parts when it is ready.
"""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from core.lib import events
from core.lib.db import DATABASE_AWAY, borrowed
from core.web.runs.parts import MESSAGES_AT_ONCE, Part, fingerprints, new_messages, parts_of

log = logging.getLogger(__name__)
T = TypeVar("T")

LOOK_SECONDS = 3.0  # between looks that need no event, in case Redis is away
RENDER_SECONDS = 0.4  # between renders of one run
READ_SECONDS = 0.03  # after a read of a board that found nothing
PING_SECONDS = 15
STREAM_SECONDS = 900  # The browser then connects again, which checks that it still may.

_thread = ThreadPoolExecutor(1, "live")


@dataclass(eq=False)
class Reader:
    after: int
    news: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class Watch:
    """What the streams of one run share."""

    run_id: int
    readers: set[Reader] = field(default_factory=set)
    listening: ExitStack = field(default_factory=ExitStack)
    messages: dict[int, bytes] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    fingerprint: object = None
    unread: bool = True
    stale: bool = True
    read_at: float = 0
    render_at: float = 0

    def held_through(self) -> int:
        """Forget what every reader has. Return the number of the last message that need not be read."""
        number = min(reader.after for reader in self.readers)
        self.messages = {n: event for n, event in self.messages.items() if n > number}
        while number + 1 in self.messages:
            number += 1
        return number

    def tell_readers(self) -> None:
        for reader in self.readers:
            reader.news.set()


class Hub:
    def __init__(self) -> None:
        self.watches: dict[int, Watch] = {}
        self.work = asyncio.Event()
        self.task: asyncio.Task[None] | None = None
        self.look_at = self.render_at = 0.0

    @contextmanager
    def watching(self, run_id: int, reader: Reader) -> Iterator[Watch]:
        loop = asyncio.get_running_loop()
        if self.task is None or self.task.done():
            self.work = asyncio.Event()
            self.task = loop.create_task(self._serve(), context=Context())
        watch = self.watches.setdefault(run_id, Watch(run_id))
        if not watch.readers:
            heard = events.calling(
                lambda: loop.call_soon_threadsafe(self._touch, watch), events.run_topic(run_id)
            )
            watch.listening.enter_context(heard)
        watch.readers.add(reader)
        watch.unread = True
        self.work.set()
        try:
            yield watch
        finally:
            watch.readers.remove(reader)
            if not watch.readers:
                self.watches.pop(run_id).listening.close()
                self.work.set()

    def _touch(self, watch: Watch) -> None:
        watch.unread = watch.stale = True
        self.work.set()

    async def _serve(self) -> None:
        while self.watches:
            self.work.clear()
            try:
                await self._look()
                await self._read_boards()
                await self._render_one()
            except DATABASE_AWAY:
                await asyncio.sleep(1)
                for watch in self.watches.values():
                    self._touch(watch)
            except Exception:
                log.exception("A run's page could not be updated")  # The others' must go on.
            with suppress(TimeoutError):
                async with asyncio.timeout(max(0, self._next_due() - time.monotonic())):
                    await self.work.wait()

    def _next_due(self) -> float:
        reads = [watch.read_at for watch in self.watches.values() if watch.unread]
        renders = [max(watch.render_at, self.render_at) for watch in self.watches.values() if watch.stale]
        return min([self.look_at, *reads, *renders])

    async def _look(self) -> None:
        if time.monotonic() < self.look_at:
            return
        self.look_at = time.monotonic() + LOOK_SECONDS
        for run_id, fingerprint in (await _in_thread(fingerprints, list(self.watches))).items():
            if (watch := self.watches.get(run_id)) and watch.fingerprint != fingerprint:
                watch.fingerprint = fingerprint
                self._touch(watch)

    async def _read_boards(self) -> None:
        now = time.monotonic()
        due = {id: watch for id, watch in self.watches.items() if watch.unread and watch.read_at <= now}
        if not due:
            return
        for watch in due.values():
            watch.unread, watch.read_at = False, now + READ_SECONDS
        found = await _in_thread(new_messages, {id: watch.held_through() for id, watch in due.items()})
        for run_id, number, html in found:
            due[run_id].messages[number] = _event("message", html, f"id: {number}\n")
            due[run_id].read_at = now
            due[run_id].tell_readers()
        if len(found) == MESSAGES_AT_ONCE:
            for watch in due.values():
                watch.unread = True

    async def _render_one(self) -> None:
        began = time.monotonic()
        stale = (watch for watch in self.watches.values() if watch.stale)
        watch = min(stale, key=lambda each: each.render_at, default=None)
        if watch is None or began < max(watch.render_at, self.render_at):
            return
        watch.stale = False
        watch.parts = await _in_thread(parts_of, watch.run_id, watch.parts)
        watch.tell_readers()
        ended = time.monotonic()
        # However many runs are watched, rendering takes a third of one core at most.
        watch.render_at, self.render_at = ended + RENDER_SECONDS, ended + min(2 * (ended - began), 1)


hub = Hub()


async def stream(run_id: int, after: int) -> AsyncIterator[bytes]:
    """`message` events for the board past number `after`, and `parts` events for the rest of the page."""
    reader = Reader(after)
    sent: dict[str, Part] = {}
    ends_at = time.monotonic() + STREAM_SECONDS
    with hub.watching(run_id, reader) as watch:
        yield b"retry: 1000\n\n"
        while time.monotonic() < ends_at:
            reader.news.clear()
            while event := watch.messages.get(reader.after + 1):
                reader.after += 1
                yield event
            if watch.parts != sent:
                before, sent = sent, watch.parts
                changed = {name: vars(part) for name, part in sent.items() if before.get(name) != part}
                yield _event("parts", json.dumps({"present": list(sent), "changed": changed}))
            try:
                async with asyncio.timeout(PING_SECONDS):
                    await reader.news.wait()
            except TimeoutError:
                yield b": ping\n\n"


def _event(name: str, data: str, more: str = "") -> bytes:
    lines = "".join(f"data: {line}\n" for line in re.split(r"\r\n|\r|\n", data.strip()))
    return f"event: {name}\n{more}{lines}\n".encode()


async def _in_thread(read: Callable[..., T], *args: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_thread, borrowed()(read), *args)
