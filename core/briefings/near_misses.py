"""What looks meant for a "Must deliver" list and is not in one. It only warns, since it may be prose."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from core.briefings import one_line
from core.briefings.deliverable import labelled
from core.briefings.must_deliver import BLOCKS, Reading, Remark

WORDS = ("deliver", "deliverables", "mustdeliver")
MAX_TITLE = 60
HOW = "To have it checked, list it under a heading “Must deliver”, as in “- file: report.pdf”."


def find(content: str, reading: Reading) -> Iterator[Remark]:
    """One for each title that misses."""
    read = reading.lines | {each.line for each in reading.items} | {each.line for each in reading.problems}
    is_under_title = False
    for line, text, is_heading in _lines(content):
        title, colon, rest = text.partition(":")
        if (is_heading or colon or len(text.split()) <= 3) and not labelled(text).kind and _is_near(title):
            is_under_title = True
            misses = bool(one_line.rest(text) or one_line.items(re.sub(r"^[*_]*\s", "", rest)))
        elif is_heading and not labelled(text).kind:
            is_under_title = misses = False
        else:
            misses = is_under_title and bool(one_line.items(text))
        # A subheading such as “Files” is not among the lines that were read.
        if misses and line not in read and not (is_heading and read & {line + 1, line + 2}):
            is_under_title = False
            yield Remark(line, f"Not checked: “{text[:80]}”. {HOW}")


def _lines(content: str) -> Iterator[tuple[int, str, bool]]:
    """Those outside code and quotations, and whether each is a heading."""
    quoted, is_heading = 0, False
    for token in BLOCKS.parse(content.removeprefix("\ufeff")):
        quoted += token.nesting if token.tag == "blockquote" else 0
        if token.type == "inline" and token.map and not quoted:
            for line, text in enumerate(token.content.split("\n"), token.map[0] + 1):
                yield line, text.strip(), is_heading
        is_heading = token.type == "heading_open"


def _is_near(title: str) -> bool:
    words = re.findall("[a-z]{5,}", title[-MAX_TITLE:].lower())
    return any(get_close_matches(word, WORDS, 1, 0.8) for word in words)
