"""One sandbox must not take all of the gateway's memory or sockets."""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from core.lib.errors import Refused


class Slots:
    def __init__(self, each: int, what: str) -> None:
        self.each, self.what = each, what
        self._taken: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def one(self, holder: Hashable) -> Iterator[None]:
        with self._lock:
            if self._taken[holder] >= self.each:
                raise Refused(f"An agent may have {self.each} {self.what} at once. Wait for one to end.")
            self._taken[holder] += 1
        try:
            yield
        finally:
            with self._lock:
                self._taken -= Counter([holder])
