"""Finding jobs by how a page is built.

Pieces of text that one template wrote are judged together, so that a title in no word list is found by the
company that it keeps, and a lone "Manager" in a quotation is not.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from statistics import mean

from agent_tools.reading.jobs import facts, words
from agent_tools.reading.jobs.facts import Card
from agent_tools.reading.jobs.job import Job
from agent_tools.reading.jobs.outline import CARDS, PLAIN, Outline, Piece

ENOUGH = 3.0


def jobs(url: str, page: Outline) -> list[Job]:
    groups = defaultdict(list)
    for piece in filter(_may_be_title, page.pieces):
        groups[piece.shape].append(piece)
    marked = [piece.index for group in groups.values() for piece in group if words.GENDER.search(piece.text)]
    judged = []
    for group in groups.values():
        rivals = sorted({*marked, *(piece.index for piece in group)})
        cards = [_card(page, piece, rivals) for piece in group]
        judged.append(_believed(url, cards))
    found: list[Card] = []
    taken: set[Piece] = set()
    titles: set[Piece] = set()
    for _, cards in sorted(judged, key=lambda each: -each[0]):
        for card in cards:
            # Neither a line in a job's description, nor a heading over jobs.
            if card.title not in taken and titles.isdisjoint(card.pieces):
                found.append(card)
                titles.add(card.title)
                taken.update(card.pieces)
    return facts.jobs(url, sorted(found, key=lambda card: card.title.index))


def _may_be_title(piece: Piece) -> bool:
    text = piece.text
    if (
        not 3 <= len(text) <= 160
        or words.UNSOLICITED.search(text)
        or piece.within("thead", "blockquote") is not None
    ):
        return False
    if words.OTHER_ADDRESS.search(_link(piece)) and not words.GENDER.search(text):
        return False
    if piece.within("li") is not None and any(
        words.DESCRIPTION.search(each.text) for each in piece.above[:1]
    ):
        return False
    if words.GENDER.search(text):
        return not words.NOT_A_TITLE.match(words.LEAD_IN.sub("", text)) and len(text.split()) <= 18
    if (
        len(text.split()) > 12
        or text.endswith(("?", "!", ".", ":", "”", '"'))
        or words.NOT_A_TITLE.match(text)
    ):
        return False
    if not words.has_role(text) and (
        words.OPENINGS.search(text) or facts.field_of(text) or facts.label(text)
    ):
        return False
    return _section(piece) >= 0


def _section(piece: Piece) -> int:
    """1 among the openings, -1 among benefits, news and the like, else 0."""
    if words.NOT_JOBS_CLASS.search(names := piece.classes(3)) and not words.JOB_CLASS.search(names):
        return -1
    for heading in piece.above:
        if words.OPENINGS.search(heading.text):
            return 1
        # "Our Team" may be a department, so a heading among the openings must have company to count.
        if heading.rank > 1 and words.ELSEWHERE.search(heading.text):
            return 0 if words.JOB_ADDRESS.search(_link(piece)) else -1
    return 0


def _link(piece: Piece) -> str:
    return "" if (link := piece.within("a")) is None else link.get("href", "")


def _card(page: Outline, title: Piece, rivals: list[int]) -> Card:
    """The largest element around a title that holds no other, or else what follows it."""
    at = bisect_left(rivals, title.index)
    before = rivals[at - 1] if at else -1
    after = rivals[at + 1] if at + 1 < len(rivals) else len(page.pieces)
    floor = max([before, *(heading.index for heading in title.above[:1])])
    box, span = None, range(title.index, title.index + 1)
    for element in title.path:
        wider = page.spans[element]
        if wider.start <= floor or wider.stop > after or element.tag in ("body", "main", "html"):
            break
        box, span = element, wider
        if element.tag in CARDS:
            break
    leads = title.rank < PLAIN or title.within("dt", "button", "summary", "strong", "b") is not None
    if box is None or (box.tag not in CARDS and (leads or len(span) == 1) and span.start == title.index):
        outer = next((page.spans[each] for each in title.path if page.spans[each].stop > span.stop), span)
        alone = len(span) == 1 or (box is not None and box.tag in ("dt", "button", "h2", "h3", "h4", "p"))
        end = min(after, outer.stop) if alone else span.stop
        stops = (n for n in range(span.stop, end) if page.pieces[n].rank <= min(title.rank, PLAIN - 1))
        span = range(span.start, next(stops, end))
    return Card(title, page.pieces[span.start : span.stop], box)


def _believed(url: str, cards: list[Card]) -> tuple[float, list[Card]]:
    """How sure it is that a group's pieces are titles, and those that are."""
    scores = {card: _score(url, card) for card in cards}
    # One template may write both the jobs and the benefits, so each section stands for itself.
    sections = defaultdict(list)
    for card in cards:
        sections[_section(card.title), *card.title.above[:1]].append(card)
    kept = []
    for members in sections.values():
        named = mean(_named(card.title.text) for card in members)
        together = mean(scores[card] for card in members) >= ENOUGH - 0.5 * (len(members) > 2)
        for card in members:
            linked = bool(words.JOB_ADDRESS.search(card.link(url)))
            described = any(facts.field_of(part) for piece in card.rest for part in facts.parts(piece.text))
            if _named(card.title.text):
                believed = together or scores[card] >= ENOUGH
            elif named:
                believed = together and (linked or described or (named >= 0.5 and card.title.rank == PLAIN))
            else:
                believed = scores[card] >= ENOUGH and described and _prominent(card) and not _count(card)
            if believed:
                kept.append(card)
    return mean(
        scores[card] + 2 * _named(card.title.text) + _prominent(card) for card in kept
    ) if kept else 0, kept


def _named(text: str) -> bool:
    return bool(words.GENDER.search(text)) or words.has_role(text)


def _prominent(card: Card) -> bool:
    title = card.title
    return title.rank < PLAIN or title is card.pieces[0] or "title" in title.classes(2).lower()


def _count(card: Card) -> bool:
    """A department's or an office's card says how many jobs it has."""
    return any(
        re.search(r"(?i)\b\d+ (open|offene|jobs?|roles?|positions?|stellen?)\b", p.text) for p in card.pieces
    )


def _score(url: str, card: Card) -> float:
    title, near = card.title, card.rest[:12]
    fields = {facts.field_of(part) for piece in near for part in facts.parts(piece.text)}
    fields |= {facts.field_of(part) for part in facts.parts(title.text)[1:]}
    signs = [
        (3, words.GENDER.search(title.text)),
        (1.5, words.has_role(title.text)),
        (1.5, words.JOB_ADDRESS.search(card.link(url))),
        (1.5, _section(title) > 0),
        (1, words.JOB_CLASS.search(title.classes(4))),
        (1, "type" in fields or "salary" in fields),
        (0.5, "location" in fields),
        (1, any(words.APPLY.search(piece.text) for piece in card.rest if len(piece.text) < 40)),
        (0.5, re.search(r"(?i)/(careers?|karriere)/.", card.link(url))),
        (-2, not _prominent(card) and title.within("a", "td") is None),
        (-3, _count(card)),
    ]
    return sum(weight for weight, seen in signs if seen)
