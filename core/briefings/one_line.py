"""“Must deliver:” with its items after it on the same line."""

import re

from core.briefings.deliverable import labelled, looks_like_file

START = re.compile(
    r"""[^A-Za-z*_`"“'‘]{0,20}(?P<mark>\*{1,3}|_{1,3}|)must[\W_]{0,9}deliver(?:\s\([^()]*\))?"""
    r"(?:(?P=mark)(?:\s?[:：]|\s[-–—]\s)|\s?[:：](?P=mark))",
    re.IGNORECASE,
)
AND = r"[,;]\s(?:and\s)?|\sand\s"
# What is quoted is matched too, so that nothing within it parts two items.
BETWEEN = re.compile(
    rf"""`[^`]*`|"[^"]*"|(?P<gap>{AND})(?=[*_`]{{0,3}}(?:file|section|command)s?[*_`]{{0,3}}:)""", re.I
)


def rest(text: str) -> str:
    """What follows “Must deliver:”, if the line starts with that."""
    text = text.strip()
    start = START.match(text) or (START.match(text[2:-2]) if text[:2] == text[-2:] == "**" else None)
    return start.string[start.end() :].strip() if start else ""


def items(listed: str) -> list[str]:
    """Empty unless it plainly starts with one, since prose may follow the colon too."""
    found: list[str] = []
    start = 0
    for gap in (each for each in BETWEEN.finditer(listed) if each["gap"]):
        found.append(listed[start : gap.start()])
        start = gap.end()
    first, *others = [*found, listed[start:]]
    if labelled(first).kind:
        return [first, *others]
    names = [name.strip() for name in re.split(AND, first.removesuffix("."))]
    if all(map(looks_like_file, names)):
        return [*names, *others]
    return [first, *others] if others or looks_like_file(first) else []
