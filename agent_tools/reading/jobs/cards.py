"""The part of a page that belongs to one title."""

from bisect import bisect_left
from dataclasses import dataclass
from urllib.parse import urldefrag

from agent_tools.reading import markup
from agent_tools.reading.jobs import words
from agent_tools.reading.jobs.outline import CARDS, PLAIN, Outline, Piece
from agent_tools.reading.markup import Element


@dataclass(eq=False)
class Card:
    title: Piece
    pieces: list[Piece]
    link: str

    @property
    def rest(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece is not self.title]


def around(url: str, page: Outline, title: Piece, rivals: list[int]) -> Card:
    """The largest element around a title that holds no rival title, or else what follows it."""
    at = bisect_left(rivals, title.index)
    floor = max([-1, *rivals[max(0, at - 1) : at], *(heading.index for heading in title.above[:1])])
    ceiling = rivals[at + 1] if at + 1 < len(rivals) else len(page.pieces)
    box, span = None, range(title.index, title.index + 1)
    for element in title.path:
        wider = page.spans[element]
        if wider.start <= floor or wider.stop > ceiling or element.tag in ("body", "main", "html"):
            break
        box, span = element, wider
        if element.tag in CARDS:
            break
    if box is None or box.tag in ("dt", "button") or (len(span) == 1 and box.tag not in CARDS):
        outer = next((page.spans[each] for each in title.path if page.spans[each].stop > span.stop), span)
        end = min(ceiling, outer.stop)
        headings = (n for n in range(span.stop, end) if page.pieces[n].rank <= min(title.rank, PLAIN - 1))
        span = range(span.start, next(headings, end))
    pieces = page.pieces[span.start : span.stop]
    return Card(title, pieces, _link(url, title, pieces, box))


def _link(url: str, title: Piece, pieces: list[Piece], box: Element) -> str:
    labels = {piece.link: piece.text for piece in pieces if piece.link}
    if box is not None:
        stated = box.xpath(".//a/@href|descendant-or-self::*/@data-href|descendant-or-self::*/@data-url")
        labels = dict.fromkeys(filter(None, (markup.absolute(url, each) for each in stated)), "") | labels
    # A link within the page only opens an accordion.
    away = [to for to in labels if urldefrag(to).url != urldefrag(url).url or "/" in urldefrag(to).fragment]
    likely = [to for to in away if words.JOB_ADDRESS.search(to) or words.APPLY.search(labels[to])]
    if title.link in away:
        return title.link
    return next(iter(likely or (away if title.rank > 1 else [])), "")
