"""What is wrong with a definition, and where."""

import difflib
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    path: Path
    line: int
    message: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{printable(self.path)}:{self.line}: {self.message}"


@dataclass
class Findings:
    """Collects the problems of one file, so that its author sees them all at once."""

    path: Path
    _found: list[Problem] = field(default_factory=list)

    def error(self, line: int, message: str) -> None:
        self._found.append(Problem(self.path, line, message))

    def warn(self, line: int, message: str) -> None:
        self._found.append(Problem(self.path, line, message, is_error=False))

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(sorted(self._found, key=lambda problem: problem.line))


class Unreadable(Exception):
    """A fault past which a file cannot be read."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def errors_in(problems: Iterable[Problem]) -> str:
    return "\n".join(str(problem) for problem in problems if problem.is_error)


def printable(name: Path | str) -> str:
    """A file name may hold bytes that no page or database takes."""
    return os.fsencode(name).decode(errors="replace")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")


def nearest(word: str, known: Collection[str]) -> str:
    matches = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.7)
    return matches[0] if matches else ""


def unknown(kind: str, word: str, known: Collection[str]) -> str:
    if match := nearest(word, known):
        return f"Unknown {kind} {quoted(word)}. Did you mean {match!r}?"
    return f"Unknown {kind} {quoted(word)}. Choose from: {', '.join(known)}."
