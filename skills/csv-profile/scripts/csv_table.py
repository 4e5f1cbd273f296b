"""Finds the table in a CSV file, and streams its rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe"}
SAMPLE_LINES = 200
MAX_LINE = 1_000_000
MAX_COLUMNS = 20_000

Row = tuple[int, list[str]]  # The line on which it starts, and its cells.


class BadFile(Exception):
    """The message says what is wrong with the file, and what to do."""


@dataclass
class Table:
    delimiter: str
    header: list[str]
    rows: Iterator[Row]
    notes: list[str]


def read_table(file: TextIO, delimiter: str | None, skip: int | None, has_header: bool) -> Table:
    csv.field_size_limit(MAX_LINE)
    lines = islice(_lines(file), skip, None)
    sample = list(islice(lines, SAMPLE_LINES))
    offset = skip or 0
    # Excel's way of naming the delimiter.
    if sample and (hint := re.fullmatch(r'"?sep=(.)"?\s*', sample[0])):
        delimiter, sample, offset = delimiter or hint[1], sample[1:], offset + 1
    delimiter = delimiter or max(DELIMITERS, key=lambda candidate: _fit(sample, candidate))
    return find_table(_rows(chain(sample, lines), delimiter, offset), delimiter, skip, has_header)


def find_table(all_rows: Iterable[Row], delimiter: str, skip: int | None, has_header: bool) -> Table:
    rows = (row for row in all_rows if not _is_blank(row[1]))
    top = list(islice(rows, SAMPLE_LINES))
    if not top:
        raise BadFile("The file has no rows.")
    start = _header_index(top) if skip is None else 0
    line, header = top[start]
    if len(header) > MAX_COLUMNS:
        raise BadFile(f"Line {line} has {len(header):,} columns. The limit is {MAX_COLUMNS:,}.")
    # A delimiter at the end of every line makes no column.
    used = max(index for _, cells in top[start:] for index, cell in enumerate(cells) if cell) + 1
    header = header[:used]
    notes = []
    if start:
        notes.append(
            f"The table starts on line {line}; what is above was skipped. `--skip N` overrides that."
        )
    if not has_header:
        header = [""] * len(header)
    return Table(delimiter, header, chain(top[start + has_header :], rows), notes)


def _is_blank(cells: list[str]) -> bool:
    # A table copied from a chat or a page may bring its code fence along.
    return not any(cells) or (len(cells) == 1 and cells[0] in ("```", "```csv"))


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
        if "\0" in line:
            raise BadFile(f"Line {number} is not text. Save the table as CSV, or name its --encoding.")
        if len(line) > MAX_LINE:
            raise BadFile(f"Line {number} is over the limit of {MAX_LINE:,} characters.")
        # macOS may store an accent apart from its letter.
        yield unicodedata.normalize("NFC", line)


def _rows(lines: Iterable[str], delimiter: str, offset: int) -> Iterator[Row]:
    # Strict, or one stray quote would swallow the rest of the file in silence.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = offset + reader.line_num + 1
    except csv.Error as error:
        raise BadFile(
            f"The row on line {line} has a quote that is not closed where its cell ends ({error}). "
            'Inside a quoted cell, write a quote as "".'
        ) from error


def _fit(sample: list[str], delimiter: str) -> tuple[bool, float, int]:
    """How well a delimiter splits the sample: the share of rows that agree on a width above one."""
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [cells for cells in reader if any(cell.strip() for cell in cells)]
    except csv.Error:
        rows = []
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return False, 0, delimiter == ","
    width, count = widths.most_common(1)[0]
    # A split that leaves a quote at the edge of a cell has cut through a quoted one.
    count -= (
        sum(any(cell.count('"') % 2 and '"' in (cell[0], cell[-1]) for cell in cells) for cells in rows) // 2
    )
    fits = len(rows[0]) > 1 or (delimiter == "," and count > 1) or count * 2 >= len(rows)
    return fits, count / len(rows) if fits else 0, len(rows[0]) == width


def _header_index(rows: list[Row]) -> int:
    """Where the table starts, below any titles and comments."""
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    for index, (line, cells) in enumerate(rows[:-1]):
        gap_follows = rows[index + 1][0] > line + 1
        is_title = not any(cells[1:]) and (len(cells) < width or width > 2 or (width == 2 and gap_follows))
        is_remark = len(cells) != width and (cells[0].startswith("#") or (len(cells) < width and gap_follows))
        if not (is_title or is_remark):
            return index
    return 0
