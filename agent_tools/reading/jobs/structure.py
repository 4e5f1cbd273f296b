"""Finding jobs by how a page is built.

Pieces of text that one template wrote are judged together, so that a title in no word list is found by the
company that it keeps, and a lone "Manager" under a quotation is not.
"""

from collections import defaultdict
from statistics import fmean

from agent_tools.reading.jobs import cards, facts, titles, words
from agent_tools.reading.jobs.cards import Card
from agent_tools.reading.jobs.job import Job
from agent_tools.reading.jobs.outline import PLAIN, Outline, Piece

ENOUGH = 3.0


def jobs(url: str, page: Outline) -> list[Job]:
    groups = _groups(page)
    marked = {piece.index for group in groups for piece in group if words.GENDER.search(piece.text)}
    believed = []
    for group in groups:
        rivals = sorted(marked | {piece.index for piece in group})
        # One template may write both the jobs and the benefits, so each section stands for itself.
        sections = defaultdict(list)
        for piece in group:
            sections[titles.section(piece), *piece.above[:1]].append(cards.around(url, page, piece, rivals))
        believed.append([card for members in sections.values() for card in _believed(members)])
    found: dict[Piece, Card] = {}
    taken: set[Piece] = set()
    for members in sorted(filter(None, believed), key=_certainty, reverse=True):
        for card in members:
            # Neither a line in a job's description, nor a heading over jobs.
            if card.title not in taken and found.keys().isdisjoint(card.pieces):
                found[card.title] = card
                taken.update(card.pieces)
    return facts.jobs(sorted(found.values(), key=lambda card: card.title.index))


def _groups(page: Outline) -> list[list[Piece]]:
    groups: dict[object, list[Piece]] = defaultdict(list)
    for piece in filter(titles.possible, page.pieces):
        group = groups[piece.shape]
        # In `<span>Cook</span><span>Celle</span>` the second only looks like the first.
        beside = (
            group and group[-1].path[1:2] == piece.path[1:2] and piece.path[0].tag in ("span", "div", "p")
        )
        if not beside or titles.named(piece.text):
            group.append(piece)
    return list(groups.values())


def _believed(members: list[Card]) -> list[Card]:
    scores = {card: titles.score(card) for card in members}
    members = [card for card in members if scores[card] >= 0]
    named = {card for card in members if titles.named(card.title.text)}
    together = bool(named) and fmean(scores[card] for card in named) >= ENOUGH - 0.5 * (len(named) > 1)
    # A doubtful title must lead to where the sure ones do, if only to nowhere.
    folders = {_folder(card) for card in named if scores[card] >= ENOUGH}
    kept = []
    for card in members:
        sure, described = scores[card] >= ENOUGH, bool(titles.fields(card))
        fits = together and (not folders or _folder(card) in folders)
        if card in named:
            believed = sure or (fits and scores[card] >= 1.5)
        else:
            listed = len(named) >= len(members) / 2 and (card.title.rank == PLAIN or bool(card.title.link))
            alike = described or listed or bool(words.JOB_ADDRESS.search(card.link))
            believed = (fits and alike) or (sure and described and titles.prominent(card))
        if believed:
            kept.append(card)
    return kept


def _folder(card: Card) -> tuple[str, ...]:
    """The site, and the first folder of the path."""
    return tuple(card.link.rstrip("/").split("/")[:-1][:4])


def _certainty(members: list[Card]) -> float:
    return fmean(
        titles.score(card) + 2 * titles.named(card.title.text) + titles.prominent(card) for card in members
    )
