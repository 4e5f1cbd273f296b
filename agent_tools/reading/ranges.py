"""Page ranges, as people type them."""

import re

from agent_tools.reading import Unreadable


def chosen(typed: str, count: int, noun: str) -> list[int]:
    """Numbers from 1. A range may run past the end, but must start before it."""
    if typed.strip().lower() in ("", "all"):
        return list(range(1, count + 1))
    numbers: set[int] = set()
    tidy = re.sub(r"\s*(?:[-–—]|\.\.|to)\s*", "-", typed.strip(" []"))
    for part in re.findall(r"[^,;\s]+", tidy) or [""]:
        if not (match := re.fullmatch(r"(\d{1,9})|(\d{0,9})-(\d{0,9})", part)):
            raise Unreadable(f'pages must look like "3", "2-5" or "1,4,9-", not "{typed}".')
        first, last = int(match[1] or match[2] or 1), int(match[1] or match[3] or count)
        if not 1 <= first <= min(last, count):
            raise Unreadable(f'There is no {noun} "{part}": they run from 1 to {count}.')
        numbers.update(range(first, min(last, count) + 1))
    return sorted(numbers)
