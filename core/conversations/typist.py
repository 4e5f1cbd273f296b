"""An answer's way to the board while the model is still writing it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db.models import Exists

from core.conversations import turns
from core.conversations.models import Conversation
from core.lib import db
from core.runs.models import Attempt
from core.runs.state import Ended

PAUSE_SECONDS = 0.06


class Typist(threading.Thread):
    """It stores the newest text at its own pace, so the stream never waits for Postgres."""

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(name="typist", daemon=True)
        self.attempt = attempt
        self.text = ""
        self.ended = False
        self.owed, self.done = threading.Event(), threading.Event()

    def take(self, text: str) -> None:
        if self.ended:
            raise Ended
        self.text = text
        self.owed.set()

    def run(self) -> None:
        while self.owed.wait():
            self.owed.clear()
            if self.done.is_set():
                return
            with suppress(*db.DATABASE_AWAY), db.borrowed():
                self._store()
            self.done.wait(PAUSE_SECONDS)

    def _store(self) -> None:
        counts = Exists(Attempt.objects.filter(pk=self.attempt.pk, ended_at=None))
        talk = Conversation.objects.filter(counts, pk=self.attempt.run_id)
        self.ended = not talk.update(draft=self.text[: turns.MAX_ANSWER], using="")
        turns.announce(self.attempt.run_id)


@contextmanager
def typing(attempt: Attempt) -> Iterator[Callable[[str], None]]:
    """Gives a function that takes the text so far, and raises Ended once the agent has been stopped."""
    typist = Typist(attempt)
    typist.take("")
    typist.start()
    try:
        yield typist.take
    finally:
        typist.done.set()
        typist.owed.set()
        typist.join()
