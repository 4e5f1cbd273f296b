"""What a watch sees is lines of text. Which of them count, and how two sights differ."""

import difflib
from collections import Counter
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from core.files.tree import folded
from core.lib.errors import Refused
from core.lib.fields import storable

MAX_BYTES = 5 * 2**20
MAX_LINES = 100_000
# difflib's time grows with the square of this, or faster.
MAX_ALIGNED = 500
CONTEXT = 3


class Sight(NamedTuple):
    text: str
    touched_at: datetime | None = None  # When anything in a folder was last written, moved or removed.


class Difference(NamedTuple):
    summary: str
    text: str
    only_removals: bool = False


class Sieve:
    """Phrases, one a line, in any case. In a phrase `*` stands for anything."""

    def __init__(self, only: str, ignore: str) -> None:
        self._only, self._ignore = (
            [phrase.split("*") for phrase in map(_plain, phrases.splitlines())] for phrases in (only, ignore)
        )

    def ignores(self, line: str) -> bool:
        return _has_any(line, self._ignore)

    def keeps(self, line: str) -> bool:
        return (not self._only or _has_any(line, self._only)) and not self.ignores(line)

    def sift(self, text: str) -> str:
        lines = storable(text).replace("\r\n", "\n").strip("\n").split("\n", MAX_LINES)
        if len(lines) > MAX_LINES:
            raise Refused(f"A watch compares up to {MAX_LINES:,} lines, and this has more.")
        return "\n".join(line.rstrip() for line in lines if self.keeps(line))


def _plain(text: str) -> str:
    return " ".join(folded(text).split())


def _has_any(line: str, phrases: list[list[str]]) -> bool:
    line = _plain(line) if phrases else ""
    return any(_has(line, parts) for parts in phrases)


def _has(line: str, parts: list[str]) -> bool:
    place = 0
    for part in parts:
        if (place := line.find(part, place)) < 0:
            return False
        place += len(part)
    return True


def lines_of(text: str) -> list[str]:
    return text.split("\n") if text else []


def difference(before: str, after: str) -> Difference:
    """A diff without line numbers. Past MAX_ALIGNED it is the lines that went, then those that came."""
    old, new = lines_of(before), lines_of(after)
    start = max(_shared(old, new) - CONTEXT, 0)
    old, new = old[start:], new[start:]
    end = max(_shared(old[::-1], new[::-1]) - CONTEXT, 0)
    old, new = old[: len(old) - end], new[: len(new) - end]
    if max(len(old), len(new)) <= MAX_ALIGNED:
        aligned = islice(difflib.unified_diff(old, new, n=CONTEXT, lineterm=""), 3, None)
        found = ["@@" if line.startswith("@@") else line for line in aligned]
    else:
        found = [f"-{line}" for line in (Counter(old) - Counter(new)).elements()]
        found += [f"+{line}" for line in (Counter(new) - Counter(old)).elements()]
    marks = Counter(line[0] for line in found)
    summary = counted("line", added=marks["+"], removed=marks["-"]) or "The same lines are in another order."
    return Difference(summary, "\n".join(found) or summary)


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(old), len(new)))


def counted(noun: str, **counts: int) -> str:
    parts = [f"{count:,} {noun}{'s' * (count != 1)} {what}" for what, count in counts.items() if count]
    return f"{', '.join(parts)}." if parts else ""
