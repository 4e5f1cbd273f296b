"""Markdown tables."""

import re
from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the head."""
    width = max(map(len, rows))
    lines = [[*map(_cell, row), *[""] * (width - len(row))] for row in rows]
    lines.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    lines = filter(None, map(str.strip, text.splitlines()))
    return re.sub(r"(\\*)\|", r"\1\1\\|", "<br>".join(lines))
