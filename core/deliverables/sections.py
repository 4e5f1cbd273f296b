"""Whether a report has a heading with something under it."""

import re
import unicodedata

from markdown_it.token import Token

from core.briefings.deliverable import MARKDOWN
from core.deliverables.finding import Finding

WORD = re.compile(r"[^\W_]+[+#]*")
NUMBERING = re.compile(r"^\W*(?:\d{1,2}(?:\.\d+)*[.):]?|[A-Z][.)]|[IVX]+[.)])\s")
MAX_LISTED = 10


def examine(report: str, names: list[str]) -> list[Finding]:
    outline = _outline(report)
    return [_examine(outline, name) for name in names]


def _examine(outline: list[tuple[str, int]], name: str) -> Finding:
    wanted = _words(name)
    meant = [each for each in outline if wanted in (_words(each[0]), _words(NUMBERING.sub("", each[0])))]
    for heading, length in meant:
        if length:
            return Finding(True, f"“{heading}” has {length:,} character{'s' * (length > 1)} under it.")
    if meant:
        return Finding(False, "The report has this heading, but nothing under it.")
    others = ", ".join(f"“{heading[:60]}”" for heading, _ in outline[:MAX_LISTED])
    return Finding(False, f"The report has no heading “## {name}”." + f" It has {others}." * bool(others))


def _outline(report: str) -> list[tuple[str, int]]:
    """Each heading, and how much text there is under it and its subheadings."""
    tokens = MARKDOWN.parse(report)
    headings: list[str] = []
    lengths: list[int] = []
    above: list[tuple[str, int]] = []
    for place, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            above = [*(each for each in above if each[0] < token.tag), (token.tag, len(headings))]
            headings.append("".join(child.content for child in tokens[place + 1].children or ()).strip())
            lengths.append(0)
        elif tokens[place - 1].type != "heading_open":
            for _, index in above:
                lengths[index] += _length(token)
    return list(zip(headings, lengths, strict=True))


def _length(token: Token) -> int:
    is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
    return len((token.content.partition("-->")[2] if is_comment else token.content).strip())


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("&", " and "))
