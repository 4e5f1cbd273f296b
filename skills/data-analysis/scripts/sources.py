"""The tables in a file: one in a CSV file, and one for each sheet of a workbook."""

import argparse
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from csv_table import BadFile, Row, Table, find_table, read_table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_CSV_MB, MAX_WORKBOOK_MB = 100, 20


class Fraction(str):
    """A number that a workbook stores as one, so that its point is known to be a decimal point."""


@dataclass
class Source:
    name: str
    read: Callable[[], Table]  # Called twice: to find the columns' types, and to store the rows.


def sources(path: Path, options: argparse.Namespace) -> Iterator[Source]:
    is_workbook = path.suffix.lower() in WORKBOOKS
    limit = MAX_WORKBOOK_MB if is_workbook else MAX_CSV_MB
    if path.stat().st_size > limit * 2**20:
        raise BadFile(f"The file is over the limit of {limit} MB.")
    if not path.is_file():
        raise BadFile("This is not a regular file.")
    if is_workbook:
        yield from _sheets(path, options)
        return
    with path.open(encoding=options.encoding) as file:

        def read() -> Table:
            file.seek(0)
            return read_table(file, options.delimiter, options.skip, not options.no_header)

        yield Source(path.stem, read)


def _sheets(path: Path, options: argparse.Namespace) -> Iterator[Source]:
    from python_calamine import CalamineError, CalamineWorkbook  # noqa: PLC0415  CSV files need no library.

    try:
        book = CalamineWorkbook.from_path(path)
        if options.sheet and options.sheet not in book.sheet_names:
            raise BadFile(f"There is no such sheet. The sheets are: {', '.join(book.sheet_names)}.")
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name) for name in names}
    except CalamineError as error:
        raise BadFile(f"This cannot be read as a workbook ({error}).") from error
    skip = options.skip or 0
    filled = {
        name: sheet
        for name, sheet in sheets.items()
        if sheet.end and any(any(cells) for _, cells in _rows(sheet, skip))
    }
    if not filled:
        raise BadFile("The file has no rows.")

    def read(sheet: Any) -> Table:
        return find_table(_rows(sheet, skip), "", options.skip, not options.no_header)

    for name, sheet in filled.items():
        yield Source(path.stem if len(filled) == 1 else f"{path.stem} {name}", partial(read, sheet))


def _rows(sheet: Any, skip: int) -> Iterator[Row]:
    for line, values in enumerate(sheet.iter_rows(), 1):
        if line > skip:
            yield line, [_text(value) for value in values]


def _text(value: Any) -> str:
    if isinstance(value, float):
        text = f"{value:.15g}"  # As many digits as a spreadsheet shows.
        return str(int(value)) if value.is_integer() else Fraction(text)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return unicodedata.normalize("NFC", str(value)).strip()
