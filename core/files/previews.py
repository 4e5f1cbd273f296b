"""What can be shown of a file."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from core.files.text import MAX_TEXT
from core.files.transfer import IMAGES
from core.files.tree import Entry, Tree

MAX_IMAGE = 50 * 2**20
MAX_ROWS = 500
MAX_COLUMNS = 100
FORMATS = {".md": "markdown", ".markdown": "markdown", ".csv": "table", ".tsv": "table", ".svg": "image"}


@dataclass
class Preview:
    kind: str  # text, markdown, table, image, pdf or none
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    editable: bool = False

    @property
    def lines(self) -> int:
        return len(self.text.encode().splitlines())


def preview(tree: Tree, entry: Entry, *, source: bool = False) -> Preview:
    if entry.kind != "file":
        what = "a link, and links are not followed" if entry.kind == "link" else "not a regular file"
        return Preview("none", notes=[f"This is {what}."])
    if entry.suffix in IMAGES and (entry.size or 0) > MAX_IMAGE:
        return Preview("none", notes=[f"Images of up to {MAX_IMAGE // 2**20} MB are shown."])
    if entry.suffix in IMAGES and entry.suffix not in FORMATS:
        return Preview("image")
    with tree.open(entry.path) as file:
        content = file.read(MAX_TEXT + 1)
    if entry.suffix == ".pdf" and b"%PDF-" in content[:1024]:
        return Preview("pdf")
    if b"\0" in content:
        return Preview("none", notes=["This is not UTF-8 text, an image or a PDF."])

    is_whole = len(content) <= MAX_TEXT
    # Being incremental, it holds back a character that the limit cuts in two.
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(content[:MAX_TEXT], is_whole)
    is_utf8 = text.count("\ufffd") <= content.count("\ufffd".encode())
    shown = Preview("text" if source else FORMATS.get(entry.suffix, "text"), text)
    shown.editable = is_whole and is_utf8
    if not is_utf8:
        shown.notes.append(
            "This file is not UTF-8, so some characters show as \ufffd and it cannot be edited."
        )
    if shown.kind == "table":
        _tabulate(shown, is_whole)
    if not is_whole and shown.kind in ("text", "markdown"):
        shown.notes.append(f"Only the first {MAX_TEXT // 2**20} MB is shown. Download the file for the rest.")
    return shown


def _tabulate(shown: Preview, is_whole: bool) -> None:
    text, delimiters = shown.text, ",;\t|"
    if hint := re.match(r'"?sep=([,;\t|])"?[\r\n]+', text):  # Excel's way of naming the delimiter
        text, delimiters = text[hint.end() :], hint[1]
    rows = max((_rows(text, each) for each in delimiters), key=_fit)
    if not is_whole and len(rows) <= MAX_ROWS + 1:
        rows = rows[:-1]  # the limit may have cut it short
    if not rows:
        shown.kind = "text"
        if text.strip():
            shown.notes.append("This is shown as text, since a row or a cell is too long for a table.")
        return
    width = max(map(len, rows))
    shown.rows = [(row + [""] * MAX_COLUMNS)[: min(width, MAX_COLUMNS)] for row in rows[: MAX_ROWS + 1]]
    if not is_whole or len(rows) > len(shown.rows):
        shown.notes.append(f"Only the first {len(shown.rows) - 1:,} rows are shown.")
    if width > MAX_COLUMNS:
        shown.notes.append(f"Only the first {MAX_COLUMNS} of {width:,} columns are shown.")


def _rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        return list(islice(filter(None, reader), MAX_ROWS + 2))
    except csv.Error:
        return []


def _fit(rows: list[list[str]]) -> tuple[int, int]:
    """The right delimiter splits the most rows into the same number of cells."""
    widths = Counter(map(len, rows))
    return max(((count * (width > 1), width) for width, count in widths.items()), default=(0, 0))
