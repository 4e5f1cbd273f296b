"""Excel and OpenDocument sheets."""

import datetime
from io import BytesIO
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from agent_tools.reading import Unreadable, ranges, tables

MAX_CELLS = 200_000  # Of each sheet.


def read(body: bytes, pages: str = "") -> str:
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(body))
        sheets, parts = book.sheets_metadata, []
        names = [sheet.name for sheet in sheets]
        for number in (
            [names.index(pages) + 1] if pages in names else ranges.chosen(pages, len(names), "sheet")
        ):
            hidden = "" if sheets[number - 1].visible == SheetVisibleEnum.Visible else " (hidden)"
            parts.append(f"## Sheet {number} of {len(names)}: {names[number - 1]}{hidden}")
            parts.append(_table(book.get_sheet_by_index(number - 1)))
    except PasswordError as error:
        raise Unreadable("It is protected by a password. Ask for a copy without one.") from error
    except CalamineError as error:
        raise Unreadable(f"The workbook is damaged ({error}).") from error
    return "\n\n".join(parts)


def _table(sheet: CalamineSheet) -> str:
    if sheet.start is None:
        return "[Empty]"
    most = max(1, MAX_CELLS // sheet.width)
    rows = [[_shown(value) for value in row] for row in islice(sheet.to_python(nrows=most), most)]
    rows = [row for row in rows if any(row)]
    return tables.table(rows) if rows else "[Empty]"


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds")
    return str(value)
