"""What calamine leaves out of .xlsx and .ods: number formats, errors, and formulas that have no value."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZipFile

from lxml import etree

from agent_tools.reading.cell_formats import BUILT_IN

Place = tuple[int, int]  # Row and column, from 0.


class Look(NamedTuple):
    format: str = ""
    text: str = ""  # Shown in place of the value.


class Looks:
    def __init__(self, body: bytes) -> None:
        self.archive = ZipFile(BytesIO(body)) if body.startswith(b"PK") else None
        self.names = self.archive.namelist() if self.archive else []

    def of(self, sheet: str, rows: int) -> dict[Place, Look]:
        if "xl/workbook.xml" in self.names:
            return dict(self._excel(sheet, rows))
        return dict(self._open_document(sheet, rows)) if "content.xml" in self.names else {}

    def _each(self, part: str, tag: str) -> Iterator[Any]:
        """In constant memory."""
        if self.archive and part in self.names:
            for _, element in etree.iterparse(self.archive.open(part), tag=f"{{*}}{tag}", huge_tree=True):
                yield element
                element.clear()

    def _excel(self, sheet: str, rows: int) -> Iterator[tuple[Place, Look]]:
        codes = BUILT_IN | {
            each.get("numFmtId"): each.get("formatCode")
            for listed in self._each("xl/styles.xml", "numFmts")
            for each in listed
        }
        styles = (each for listed in self._each("xl/styles.xml", "cellXfs") for each in listed)
        formats = {str(number): codes.get(each.get("numFmtId"), "") for number, each in enumerate(styles)}
        ids = {each.get("name"): _attributes(each)["id"] for each in self._each("xl/workbook.xml", "sheet")}
        links = self._each("xl/_rels/workbook.xml.rels", "Relationship")
        target = next((each.get("Target") for each in links if each.get("Id") == ids.get(sheet)), "")
        row = -1
        for line in self._each(posixpath.join("/xl", target).lstrip("/"), "row"):
            row, column = int(line.get("r", row + 2)) - 1, -1
            if row >= rows:
                return
            for cell in line.iterchildren("{*}c"):
                column = _column(cell.get("r")) if cell.get("r") else column + 1
                held = {each.tag.rpartition("}")[2]: each.text for each in cell.iterchildren("{*}v", "{*}f")}
                if cell.get("t") == "e":
                    yield (row, column), Look(text=held.get("v") or "")
                elif held.get("f") and not held.get("v") and cell.get("t") != "str":
                    yield (row, column), Look(text=f"={held['f']}")
                elif held and (code := formats.get(cell.get("s"))):
                    yield (row, column), Look(code)

    def _open_document(self, sheet: str, rows: int) -> Iterator[tuple[Place, Look]]:
        """It stores each cell's text as it was shown."""
        row = 0
        for line in self._each("content.xml", "table-row"):
            if row >= rows:
                return
            if _attributes(next(line.iterancestors("{*}table"))).get("name") != sheet:
                continue
            height, column = int(_attributes(line).get("number-rows-repeated", 1)), 0
            for cell in line:
                stated = _attributes(cell)
                width = int(stated.get("number-columns-repeated", 1))
                text = "".join(words for each in cell.iterchildren("{*}p") for words in each.itertext())
                # A number too wide for its column is stored as ###.
                if stated.get("value-type") in ("percentage", "currency", "error") and text.strip("#"):
                    for down in range(row, min(rows, row + height)):
                        yield from (((down, column + n), Look(text=text)) for n in range(width))
                column += width
            row += height


def _attributes(element: Any) -> dict[str, str]:
    """Without their namespaces, which differ between the formats' versions."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _column(reference: str) -> int:
    letters = re.sub(r"[^A-Z]", "", reference.upper())
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
