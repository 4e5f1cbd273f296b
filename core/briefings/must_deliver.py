"""A briefing's "Must deliver" section: where it is, what it lists, and what in it cannot be checked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from core.briefings import deliverable, one_line
from core.briefings.deliverable import COMMAND, FILE, HOW, Deliverable, labelled, looks_like_file
from core.lib.errors import Refused

BLOCKS = MarkdownIt("commonmark").disable("inline")
MAX_ITEMS = 50
MAX_TOLD = 10
MENTIONED = re.compile(r"must[\W_]{0,9}deliver", re.IGNORECASE)
TITLE = re.compile(r"[\W\d_]{0,20}must[\W_]{0,9}deliver(?:[\s*_]{1,9}\([^()]*\))?[\W_]{0,20}", re.IGNORECASE)
TASK = re.compile(r"[*_]{0,2}@\w")
LISTS = ("bullet_list", "ordered_list")
# The rank of a line of plain or bold text that stands for the heading.
PLAIN = 7


class Remark(NamedTuple):
    line: int
    text: str


@dataclass
class Reading:
    items: list[Deliverable] = field(default_factory=list)
    problems: list[Remark] = field(default_factory=list)
    unchecked: list[Remark] = field(default_factory=list)  # Prose, which only the coordinator reads.
    lines: set[int] = field(default_factory=set)  # All under the heading, counted from 1.


def required(content: str) -> list[Deliverable]:
    """Refuses a list that is not wholly understood."""
    reading = read(content)
    if reading.problems:
        causes = "".join(f"\nLine {each.line}: {each.text}" for each in reading.problems[:MAX_TOLD])
        raise Refused(f"The briefing's “Must deliver” section cannot be checked.{causes}")
    return reading.items


def read(content: str) -> Reading:
    reading = Reading()
    if not MENTIONED.search(content):
        return reading
    blocks = SyntaxTreeNode(BLOCKS.parse(content.removeprefix("\ufeff"))).children
    section = None
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        title = _title(block, following)
        if section and (title or section.ends_at(block, following)):
            section.close()
            section = None
        if title:
            section = _Section(reading, title, int(block.tag[1]) if block.type == "heading" else PLAIN)
            section.open(block)
        elif section:
            section.take(block)
    if section:
        section.close()
    if len(reading.items) > MAX_ITEMS:
        reading.problems.append(Remark(reading.items[MAX_ITEMS].line, f"List up to {MAX_ITEMS} things."))
    reading.problems.sort()
    return reading


def _span(block: SyntaxTreeNode) -> range:
    start, end = block.map or (0, 0)
    return range(start + 1, end + 1)


def _lines(block: SyntaxTreeNode) -> list[Remark]:
    """Of a paragraph or a heading."""
    return list(map(Remark, _span(block), block.children[0].content.split("\n")))


def _title(block: SyntaxTreeNode, following: SyntaxTreeNode | None) -> int:
    """The line in this block that heads the section, if one does."""
    if block.type == "heading":
        text = block.children[0].content
        return _span(block).start if TITLE.fullmatch(text) or _items_beside(text) else 0
    lines = _lines(block) if block.type == "paragraph" else []
    for place, (line, text) in enumerate(lines):
        # In lower case after another line, it is the end of a sentence.
        if place and text.startswith("m"):
            continue
        if _items_beside(text):
            return line
        if TITLE.fullmatch(text):
            if rest := lines[place + 1 : place + 2]:
                return line if labelled(rest[0].text).kind else 0
            return line if following and (following.type in LISTS or _is_labelled(following)) else 0
    return 0


def _items_beside(title: str) -> list[str]:
    return one_line.items(one_line.rest(title))


def _first_line(block: SyntaxTreeNode | None) -> str:
    first = next((each for each in block.walk() if each.type == "inline"), None) if block else None
    return first.content.partition("\n")[0] if first else ""


def _is_labelled(block: SyntaxTreeNode | None) -> bool:
    return bool(labelled(_first_line(block)).kind)


class _Section:
    def __init__(self, reading: Reading, line: int, rank: int) -> None:
        self.reading, self.line, self.rank = reading, line, rank
        self.is_empty = True
        self.is_one_line = False  # Its title has items, so what follows need not belong to it.
        self.kind = ""  # As a subheading or a line such as "Files:" names it for the list below.
        self.awaited: Remark | None = None  # A label that has had no value yet.

    def open(self, block: SyntaxTreeNode) -> None:
        title, *below = (each for each in _lines(block) if each.line >= self.line)
        beside = [Remark(self.line, item) for item in _items_beside(title.text)]
        self.is_one_line = bool(beside)
        self.take_lines(beside, "", listed=True)
        if self.rank == PLAIN or below:
            self.reading.lines.update(range(self.line, _span(block).stop))
            self.take_lines(below, "", listed=not beside)

    def ends_at(self, block: SyntaxTreeNode, following: SyntaxTreeNode | None) -> bool:
        if self.is_one_line and not (self.awaited or one_line.items(_first_line(block))):
            return True
        if block.type == "heading" and int(block.tag[1]) <= self.rank:
            return True
        if block.type in ("heading", "hr"):
            return not (self.is_empty or _is_labelled(block) or _is_labelled(following))
        if block.type == "paragraph" and TASK.match(block.children[0].content):
            return True
        return self.rank == PLAIN and not (block.type in LISTS or self.awaited or _is_labelled(block))

    def take(self, block: SyntaxTreeNode) -> None:
        if block.type == "heading":
            self.kind = self.take_lines(_lines(block) if _is_labelled(block) else [], "", listed=False)
        else:
            self.reading.lines.update(_span(block))
            self.kind = self._take(block, self.kind, listed=False)

    def _take(self, block: SyntaxTreeNode, kind: str, *, listed: bool) -> str:
        """Returns the kind of whatever follows it without a label."""
        line = _span(block).start
        if block.type in ("paragraph", "heading"):
            return self.take_lines(_lines(block), kind if listed else "", listed=listed)
        if block.type == "fence" and (kind or (self.awaited and self.awaited.text)) == COMMAND:
            try:
                self._add(line, COMMAND, [deliverable.tidied(COMMAND, block.content)])
            except Refused as refusal:
                self._refuse(line, str(refusal))
        elif block.type in ("fence", "code_block"):
            self._refuse(line, "A block of code is checked only if it is fenced and follows “command:”.")
        elif block.type == "html_block" and not re.fullmatch(r"<!--(?:(?!-->).)*-->\s*", block.content, re.S):
            self._refuse(line, f"HTML cannot be checked. Write a list item. {HOW}")
        else:
            inner = kind
            for child in block.children:
                inner = self._take(child, inner, listed=listed or block.type in LISTS)
        return kind

    def take_lines(self, lines: Sequence[Remark], kind: str, *, listed: bool) -> str:
        for number, text in lines:
            line = labelled(text)
            if line.kind:
                self._settle_label(unless=kind if kind == line.kind else "")
            if not line.value:
                kind = line.kind or kind
                self.awaited = Remark(number, line.kind) if line.kind else self.awaited
                continue
            line = line._replace(kind=line.kind or kind or (FILE if looks_like_file(line.value) else ""))
            if not (line.kind or listed):
                if not line.value.endswith(":"):
                    self.reading.unchecked.append(Remark(number, line.value))
                continue
            try:
                names, remark = deliverable.targets(line)
            except Refused as refusal:
                self._refuse(number, str(refusal))
            else:
                self._add(number, line.kind, names)
                self.reading.unchecked += [Remark(number, remark)] if remark else []
        return kind

    def _add(self, line: int, kind: str, names: list[str]) -> None:
        self._settle_label(unless=kind)
        self.is_empty = False
        self.reading.items += [Deliverable(line, kind, name) for name in names]

    def _refuse(self, line: int, why: str) -> None:
        self.is_empty, self.awaited = False, None
        self.reading.problems.append(Remark(line, why))

    def _settle_label(self, unless: str = "") -> None:
        if self.awaited and self.awaited.text != unless:
            self._refuse(self.awaited.line, f"This names no {self.awaited.text}.")
        self.awaited = None

    def close(self) -> None:
        self._settle_label()
        if self.is_empty:
            self._refuse(self.line, "Nothing is listed here. Add an item such as “- file: report.pdf”.")
