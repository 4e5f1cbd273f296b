"""Finding memories by their words."""

import math

from django.db.models import QuerySet

from core.lib.errors import Refused
from core.memory.access import tidy_key
from core.memory.models import Memory
from core.memory.words import Words, terms_of

MAX_QUERY = 500
IN_KEY = 1.5


def ranked(memories: QuerySet[Memory], query: str) -> list[int]:
    """The ids of those that match, best first: the very key, then by how many and how rare the words are."""
    if len(query) > MAX_QUERY:
        raise Refused(f"A search can have up to {MAX_QUERY} characters, and this has {len(query):,}.")
    terms, typed = terms_of(query), tidy_key(query).casefold()
    found: dict[int, tuple[str, list[float]]] = {}
    total = 0
    for pk, key, value in memories.values_list("pk", "key", "value").iterator(200):
        total += 1
        in_key, in_text = Words(key), Words(value["text"])
        strengths = [max(IN_KEY * term.strength(in_key), term.strength(in_text)) for term in terms]
        # Signs and emoji are no words, and may be all there is to look for.
        as_typed = (len(typed) > 2 and typed in key.casefold()) if terms else typed in key + value["text"]
        if as_typed or any(strengths):
            found[pk] = key.casefold(), strengths
    having = [sum(map(bool, column)) for column in zip(*(each for _, each in found.values()), strict=True)]
    rarities = [math.log(1 + total / max(count, 1)) for count in having]

    def score(pk: int) -> tuple[bool, float]:
        key, strengths = found[pk]
        return key == typed, sum(map(math.prod, zip(strengths, rarities, strict=True)))

    return sorted(found, key=score, reverse=True)  # Those that tie stay newest first.


def in_order(memories: QuerySet[Memory], ids: list[int]) -> list[Memory]:
    rows = memories.in_bulk(ids)
    return [rows[pk] for pk in ids if pk in rows]
