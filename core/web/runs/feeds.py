"""What event streams read from. However many streams want a feed, it is read once.

Two tasks, with a thread each, read for all streams. One reads boards, at once. The other renders
snapshots, in turn, so that a burst of changes costs one render and holds up no message.
A stream keeps only its place, never a queue: a slow reader gets the newest when it is ready.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist

from core.board.access import messages_after
from core.board.models import Message
from core.lib import events
from core.lib.db import DATABASE_AWAY, borrowed

log = logging.getLogger(__name__)
T = TypeVar("T")

LOOK_SECONDS = 3.0  # between looks that need no event, in case Redis is away
RENDER_SECONDS = 0.4  # between renders of one snapshot
MESSAGES_AT_ONCE = 200


@dataclass(frozen=True)
class Snapshot:
    """Something about a run or a user that is read whole. `read` also gets the value that it last gave."""

    topic: Callable[[int], str]
    read: Callable[[int, Any], Any]
    fingerprints: Callable[[list[int]], dict[int, Any]]
    rest: float = 0  # between its renders, if not RENDER_SECONDS


@dataclass(eq=False)
class Place:
    """How far one stream is in one feed: the number of its last message, or of its last render."""

    feed: "Feed"
    news: asyncio.Event
    after: int


@dataclass(eq=False)
class Feed:
    source: Any
    id: int
    places: set[Place] = field(default_factory=set)
    listening: ExitStack = field(default_factory=ExitStack)
    due_at: float | None = None
    rested_at: float = 0
    fingerprint: object = None
    renders: int = 0
    items: dict[int, Any] = field(default_factory=dict)
    gone: bool = False

    def tell(self) -> None:
        for place in self.places:
            place.news.set()


class Pump:
    """Keeps feeds fresh for as long as a stream has them open."""

    delay = 0.0

    def __init__(self) -> None:
        self.feeds: dict[tuple[Any, int], Feed] = {}
        self.thread = ThreadPoolExecutor(1, type(self).__name__)
        self.task: asyncio.Task[None] | None = None
        self.look_at = 0.0

    @contextmanager
    def _open(self, source: Any, id: int, topic: str, news: asyncio.Event, after: int) -> Iterator[Place]:
        loop = asyncio.get_running_loop()
        if self.task is None or self.task.done():
            self.work = asyncio.Event()
            self.task = loop.create_task(self._serve(), context=Context())
        feed = self.feeds.setdefault((source, id), Feed(source, id))
        if not feed.places:
            feed.listening.enter_context(
                events.calling(lambda: loop.call_soon_threadsafe(self.touch, feed), topic)
            )
        feed.places.add(place := Place(feed, news, after))
        self.touch(feed)
        try:
            yield place
        finally:
            feed.places.remove(place)
            if not feed.places:
                self.feeds.pop((source, id)).listening.close()
                self.work.set()

    def touch(self, feed: Feed) -> None:
        if feed.due_at is None:
            feed.due_at = max(monotonic() + self.delay, feed.rested_at)
            self.work.set()

    async def _serve(self) -> None:
        while self.feeds:
            self.work.clear()
            try:
                if monotonic() >= self.look_at:
                    self.look_at = monotonic() + LOOK_SECONDS
                    await self.look(list(self.feeds.values()))
                now = monotonic()
                if due := [feed for feed in self.feeds.values() if feed.due_at and feed.due_at <= now]:
                    await self.refresh(due)
            except DATABASE_AWAY:
                await asyncio.sleep(1)
                for feed in self.feeds.values():
                    self.touch(feed)
            except Exception:
                log.exception("A live page could not be updated")  # The others must go on.
            wake_at = min([self.look_at, *(feed.due_at for feed in self.feeds.values() if feed.due_at)])
            with suppress(TimeoutError):
                async with asyncio.timeout(wake_at - monotonic()):
                    await self.work.wait()

    async def look(self, feeds: list[Feed]) -> None:
        """Find what changed with no event to say so."""
        for feed in feeds:
            self.touch(feed)

    async def refresh(self, due: list[Feed]) -> None:
        raise NotImplementedError

    async def in_thread(self, read: Callable[..., T], *args: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.thread, borrowed()(read), *args)


class Boards(Pump):
    """A feed's source turns a message into what a stream sends."""

    def open(self, shape: Callable[[Message], Any], run_id: int, news: asyncio.Event, after: int) -> Any:
        return self._open(shape, run_id, events.run_topic(run_id), news, after)

    @staticmethod
    def unsent(place: Place) -> Iterator[tuple[int, Any]]:
        while place.after + 1 in place.feed.items:
            place.after += 1
            yield place.after, place.feed.items[place.after]

    async def refresh(self, due: list[Feed]) -> None:
        shape = min(due, key=lambda feed: feed.due_at or 0).source
        feeds = {feed.id: feed for feed in due if feed.source is shape}
        for feed in feeds.values():
            # A busy run has many events that are not messages.
            feed.due_at, feed.rested_at = None, monotonic() + 0.02
        after = {id: self._held_through(feed) for id, feed in feeds.items()}
        found = await self.in_thread(
            lambda: [(m.run_id, m.number, shape(m)) for m in messages_after(after)[:MESSAGES_AT_ONCE]]
        )
        for run_id, number, shaped in found:
            feeds[run_id].items[number] = shaped
            feeds[run_id].tell()
        if len(found) == MESSAGES_AT_ONCE:
            await self.look(list(feeds.values()))

    @staticmethod
    def _held_through(feed: Feed) -> int:
        """Forget what every stream has. Return the number of the last message that need not be read."""
        number = min(place.after for place in feed.places)
        feed.items = {each: item for each, item in feed.items.items() if each > number}
        while number + 1 in feed.items:
            number += 1
        return number


class Snapshots(Pump):
    delay = 0.05  # Messages go out first.

    def open(self, source: Snapshot, id: int, news: asyncio.Event) -> Any:
        """A new stream gets only what is rendered from now on, so nothing older than its page."""
        feed = self.feeds.get((source, id))
        return self._open(source, id, source.topic(id), news, feed.renders if feed else 0)

    @staticmethod
    def unsent(place: Place) -> Any:
        """The newest value, or None if the stream has had it."""
        for number, value in place.feed.items.items():
            if number > place.after:
                place.after = number
                return value
        return None

    async def look(self, feeds: list[Feed]) -> None:
        alike = defaultdict(list)
        for feed in feeds:
            alike[feed.source.fingerprints].append(feed)
        for fingerprints, group in alike.items():
            found = await self.in_thread(fingerprints, [feed.id for feed in group])
            for feed in group:
                if feed.fingerprint != found.get(feed.id):
                    self.touch(feed)

    async def refresh(self, due: list[Feed]) -> None:
        feed, began = min(due, key=lambda each: each.due_at or 0), monotonic()
        feed.due_at, feed.rested_at = None, began + (feed.source.rest or RENDER_SECONDS)
        feed.renders += 1
        try:
            feed.fingerprint, value = await self.in_thread(self._render, feed)
            feed.items = {feed.renders: value}
        except ObjectDoesNotExist:
            feed.gone = True
        feed.tell()
        # However many feeds are open, rendering takes a third of one core at most.
        await asyncio.sleep(min(2 * (monotonic() - began), 1))

    @staticmethod
    def _render(feed: Feed) -> tuple[object, Any]:
        fingerprint = feed.source.fingerprints([feed.id]).get(feed.id)
        return fingerprint, feed.source.read(feed.id, next(iter(feed.items.values()), None))


boards, snapshots = Boards(), Snapshots()
