"""Cuts a phrase into facts, from left to right. A word that is in no term stops it."""

import difflib
import re
from collections.abc import Callable, Iterable
from functools import cache

from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import Fact
from core.schedules.language.patterns import END
from core.schedules.language.words import DAYS, MONTHS, readable

Reader = Callable[[re.Match[str]], Iterable[Fact]]
Term = tuple[str, Reader]

COMMON = (
    "every daily weekly monthly hourly weekday weekend minutes hours except until tomorrow midnight morning"
)


def scan(text: str, terms: tuple[Term, ...]) -> list[Fact]:
    """The longest term wins, and of two as long the earlier."""
    facts: list[Fact] = []
    unknown: list[tuple[int, int]] = []
    place = 0
    while place < len(text):
        matches = [
            (found, read) for pattern, read in _compiled(terms) if (found := pattern.match(text, place))
        ]
        if matches:
            found, read = max(matches, key=lambda match: match[0].end())
            for fact in read(found):
                fact.words = fact.words or found[0]
                facts.append(fact)
            end = found.end()
        else:
            end = f"{text} ".index(" ", place)
            unknown.append((unknown.pop()[0] if unknown and unknown[-1][1] + 1 == place else place, end))
        place = end + 1
    if unknown:
        raise NotUnderstood(_message([text[start:end] for start, end in unknown]))
    return facts


@cache
def _compiled(terms: tuple[Term, ...]) -> list[tuple[re.Pattern[str], Reader]]:
    return [(re.compile(f"(?:{pattern}){END}", re.ASCII), read) for pattern, read in terms]


def _message(unknown: list[str]) -> str:
    shown = ", ".join(f"“{readable(words[:60])}”" for words in unknown[:5])
    if unknown[0] == "never":  # The nearest word, "every", means the opposite.
        return f"Not understood: {shown}. Leave days out as in “every day at 9am except Sunday”."
    vocabulary = [*COMMON.split(), *DAYS, *MONTHS]
    near = difflib.get_close_matches(unknown[0], vocabulary, 1, 0.75) if unknown[0] not in vocabulary else []
    hint = (
        f"Did you mean “{near[0]}”?"
        if near
        else "Write it like “every weekday at 9am”, or as a cron expression."
    )
    return f"Not understood: {shown}. {hint}"
