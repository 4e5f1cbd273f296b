"""A page as a flat list of its pieces of text, each of which knows where it stands."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from lxml import etree

from agent_tools.reading import markup
from agent_tools.reading.jobs import words
from agent_tools.reading.markup import Element

RANKS = {f"h{n}": n for n in range(1, 7)}
CARDS = ("tr", "li", "article", "details")
PLAIN = 9  # The rank of text that is no heading.
MENUS = re.compile(
    r"(?i)(?:^|\s)(?:site|main|sub)?[-_]?(?:nav(?:bar|igation)?|menu|breadcrumbs?)(?:\s|$)"
    r"|cookie"
)
SILENT = "//*[contains(@class, 'sr-only') or contains(@class, 'material-') and contains(@class, 'icons')]"
EMPHASIS = (
    "//wbr|//mark|//abbr|//sup|//font|//u|//em[not(@class)]|//i[not(@class)]"
    "|(//h1|//h2|//h3|//h4|//h5|//a)[text()[normalize-space()]]"
    "/*[self::b or self::strong or self::span][not(@class)]"
)


@dataclass(eq=False)
class Piece:
    index: int
    text: str
    path: list[Element]  # The element that holds it, then its ancestors.
    rank: int = PLAIN
    above: list["Piece"] = field(default_factory=list)  # The headings that it is under, nearest first.

    @property
    def shape(self) -> tuple[str, ...]:
        """The same for the pieces that one template wrote."""
        first = re.sub(r"\d+", "", "".join(self.path[0].get("class", "").split()[:1]))
        cell = self.within("td", "th")
        column = "" if cell is None else str(cell.getparent().index(cell))
        return first, column, *(each.tag for each in self.path)

    @cached_property
    def column(self) -> str:
        """The head of its column, in a table or in rows of boxes that look like one."""
        for cell, row, table in zip(self.path[:4], self.path[1:], self.path[2:], strict=False):
            if stated := cell.get("data-label"):
                return stated
            head = table[0]
            if table.tag == "tbody" and (thead := table.getprevious()) is not None and thead.tag == "thead":
                head = thead[0] if len(thead) else head
            if head is not row and 1 < len(row) == len(head) < 12:
                names = [markup.words(each) for each in head]
                if any(map(words.TITLE_LABEL.fullmatch, names)) or cell.tag == "td":
                    return names[row.index(cell)]
        return ""

    @property
    def link(self) -> str:
        return "" if (anchor := self.within("a")) is None else anchor.get("href", "")

    @property
    def hidden(self) -> bool:
        marks = " ".join(f"{each.get('style')} {each.get('class')} {each.keys()}" for each in self.path[:3])
        return bool(re.search(r"display: ?none|(?<!-)\b(hidden|d-none)\b", marks))

    def within(self, *tags: str) -> Element:
        return next((each for each in self.path if each.tag in tags), None)

    def classes(self, levels: int) -> str:
        """Those of the nearest elements, as words."""
        names = (each.get(name, "") for each in self.path[:-2][:levels] for name in ("class", "id"))
        return " ".join(names).replace("_", "-")


class Outline:
    def __init__(self, tree: Element) -> None:
        """Takes the tree apart."""
        _strip(tree)
        self.pieces: list[Piece] = []
        self.spans: dict[Element, range] = {}  # The pieces in each element.
        path: list[Element] = []
        starts = []
        for event, element in etree.iterwalk(tree, events=("start", "end")):
            if event == "start":
                path.insert(0, element)
                starts.append(len(self.pieces))
            else:
                self.spans[path.pop(0)] = range(starts.pop(), len(self.pieces))
            self._add(element.text if event == "start" else element.tail, path)
        self._place_under_headings()

    def _add(self, raw: str | None, path: list[Element]) -> None:
        if not re.search(r"\w", text := " ".join((raw or "").split()).lstrip("»›>•►▶→✓ ")):
            return
        if self.pieces and (words.GENDER.match(text) or self._runs_on(text, path)):
            self.pieces[-1].text += f" {text}"
        else:
            rank = next(filter(None, map(_rank, path)), PLAIN)
            self.pieces.append(Piece(len(self.pieces), text, path.copy(), rank))

    def _runs_on(self, text: str, path: list[Element]) -> bool:
        """The next line of a heading that was broken by hand."""
        last = self.pieces[-1]
        ended = words.GENDER.search(last.text) or words.PLACE.match(text) or words.TYPE.match(text)
        return last.rank < PLAIN and last.path[0] is path[0] and not ended

    def _place_under_headings(self) -> None:
        above: list[tuple[Piece, float, int]] = []  # With each one's rank and end.
        for piece in self.pieces:
            above = [each for each in above if each[1] < piece.rank and piece.index < each[2]]
            piece.above = [each[0] for each in above]
            if piece.rank < PLAIN:
                above.insert(0, (piece, piece.rank, self._reach(piece)))
            elif not piece.link and (piece.text.endswith(":") or len(piece.text.split()) < 5):
                # Plain text that does a heading's work.
                if words.OPENINGS.search(piece.text) and not words.COUNT.search(piece.text):
                    above.insert(0, (piece, 2.5, self._reach(piece)))
                elif words.DESCRIPTION.search(piece.text):
                    above.insert(0, (piece, 6.5, self._reach(piece)))
                elif re.search(r"(category|department|group)-head", piece.classes(1)) and piece.path[1:]:
                    above.insert(0, (piece, 2.7, self.spans[piece.path[1]].stop))

    def _reach(self, heading: Piece) -> int:
        """To the end of its card, or of its section unless that holds little but the heading."""
        tag = f"h{heading.rank}"
        for box in heading.path:
            span, twin = self.spans[box], box.getnext()
            alike = twin is not None and (twin.tag, twin.get("class")) == (box.tag, box.get("class"))
            card = box.tag in CARDS or (alike and twin.find(f".//{tag}") is not None)
            if (card and len(span) > 1) or (box.tag in ("section", "aside") and len(span) > 3):
                return span.stop
        return len(self.pieces)


def _rank(element: Element) -> int | None:
    stated = f"h{element.get('aria-level', 2)}" if element.get("role") == "heading" else element.tag
    return RANKS.get(stated)


def _strip(tree: Element) -> None:
    markup.drop(tree, f"{markup.UNSEEN}|{SILENT}|//label[.//input]")
    named = [each for each in tree.xpath("//body//*[@class or @id]") if MENUS.search(_names(each))]
    for element in [*tree.xpath(markup.FRAME), *named]:
        # Some sites keep their jobs in a side bar, or wrap the whole page in a class such as `cookie-ok`.
        jobs_here = element.tag == "aside" and words.GENDER.search(markup.words(element))
        if not (jobs_here or element.xpath(".//h1|.//main") or element.getparent() is None):
            element.drop_tree()
    for element in tree.xpath(EMPHASIS):
        element.drop_tag()


def _names(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}"
