"""What speaks for a piece of text being a job's title, and what rules it out."""

import re

from agent_tools.reading.jobs import facts, words
from agent_tools.reading.jobs.cards import Card
from agent_tools.reading.jobs.outline import PLAIN, Piece


def named(text: str) -> bool:
    return bool(words.GENDER.search(text)) or words.has_role(text)


def possible(piece: Piece) -> bool:
    text, marked = piece.text, bool(words.GENDER.search(piece.text))
    if not 3 <= len(text) <= 200 or len(text.split()) > (22 if marked else 14) or _describes(piece):
        return False
    if words.UNSOLICITED.search(text) or words.NOT_A_TITLE.match(words.LEAD_IN.sub("", text)):
        return False
    if any(words.CLOSED.search(each.text) for each in piece.above[:1]):
        return False
    if marked:
        return not (text.endswith(".") and len(text.split()) > 7 and not words.LEAD_IN.match(text))
    if words.AUDIENCES.fullmatch(text) or re.match(r"[a-z]{2,} [a-z]", text):
        return False
    if text.endswith(("?", "!", ".", ":", "”", '"')) or piece.within("thead", "blockquote") is not None:
        return False
    if words.OTHER_ADDRESS.search(piece.link) and not words.JOB_ADDRESS.search(piece.link):
        return False
    says_else = words.OPENINGS.search(text) or facts.is_fact(text) or facts.label(text)
    return not says_else and section(piece) >= 0


def _describes(piece: Piece) -> bool:
    """A line such as "trained as a cook (m/w/d)" among a job's requirements."""
    if piece.rank < PLAIN or piece.link or piece.within("li") is None or not piece.above:
        return False
    nearest, *outer = (heading.text for heading in piece.above)
    if words.OPENINGS.search(nearest):
        return False
    return bool(words.DESCRIPTION.search(nearest)) or any(map(words.GENDER.search, outer))


def section(piece: Piece) -> int:
    """1 among the openings, -1 among benefits, news and the like, else 0."""
    names = piece.classes(3)
    if words.NOT_JOBS_CLASS.search(names) and not words.JOB_CLASS.search(names):
        return -1
    for heading in piece.above:
        if words.OPENINGS.search(heading.text):
            return 1
        if words.DESCRIPTION.search(heading.text) and piece.within("li") is None:
            continue  # Where titles are bold paragraphs, the next one is still under this heading.
        if heading.rank > 1 and words.ELSEWHERE.search(heading.text):
            # A department may be called Events, and a list may follow the benefits with no heading.
            return 0 if words.JOB_ADDRESS.search(piece.link) else -1
    return -1 if words.NEWS_CLASS.search(names) and not words.JOB_CLASS.search(names) else 0


def prominent(card: Card) -> bool:
    title = card.title
    return title.rank < PLAIN or title is card.pieces[0] or "title" in title.classes(2).lower()


def fields(card: Card) -> set[str]:
    """The kinds of fact that stand beside the title."""
    texts = [part for piece in card.rest[:12] for part in facts.parts(piece.text)]
    texts += facts.split_title(card.title.text)[1]
    return {facts.field_of(text) or facts.label(text.partition(":")[0]) for text in texts} - {""}


def score(card: Card) -> float:
    title, beside, near = card.title, fields(card), [piece.text for piece in card.rest[:4]]
    signs = [
        (3, words.GENDER.search(title.text)),
        (1.5, words.has_role(title.text)),
        (1, words.GENDERED.search(title.text)),
        (1.5, words.JOB_ADDRESS.search(card.link)),
        (1, among_openings := section(title) > 0),
        # The page's own heading is over its side bars too.
        (
            0.5,
            among_openings and any(words.OPENINGS.search(each.text) for each in title.above if each.rank > 1),
        ),
        (2, words.TITLE_LABEL.fullmatch(title.column)),
        (1, words.JOB_CLASS.search(title.classes(4))),
        (1, beside & {"type", "salary", "closes"}),
        (0.5, "location" in beside),
        (1, any(words.APPLY.search(piece.text) for piece in card.rest if len(piece.text) < 40)),
        (0.5, re.search(r"(?i)/(careers?|karriere|hiring|join)/.", card.link)),
        (-2, not prominent(card) and title.within("a", "td") is None),
        (-4, words.COUNT.search(title.text) or any(words.COUNT.fullmatch(each.text) for each in card.rest)),
        (
            -9,
            any(
                words.CLOSED.fullmatch(each.strip("()[] ")) for each in (title.text.rpartition("(")[2], *near)
            ),
        ),
    ]
    return sum(weight for weight, seen in signs if seen)
