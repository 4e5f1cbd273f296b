"""Excel and OpenDocument sheets."""

import datetime
from io import BytesIO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from agent_tools.reading import Unreadable, ranges, tables
from agent_tools.reading.cell_formats import formatted
from agent_tools.reading.cell_looks import Look, Looks

MAX_CELLS = 100_000  # Of each sheet.


def read(body: bytes, pages: str = "") -> str:
    try:
        book, looks = CalamineWorkbook.from_filelike(BytesIO(body)), Looks(body)
        names, parts = book.sheet_names, []
        by_name = [names.index(pages) + 1] if pages in names else []
        for number in by_name or ranges.chosen(pages, len(names), "sheet"):
            hidden = book.sheets_metadata[number - 1].visible != SheetVisibleEnum.Visible
            parts.append(f"## Sheet {number} of {len(names)}: {names[number - 1]}{' (hidden)' * hidden}")
            parts.append(_table(book.get_sheet_by_index(number - 1), looks))
    except PasswordError as error:
        raise Unreadable("It is protected by a password. Ask for a copy without one.") from error
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise Unreadable(
                "A sheet spans too many cells. It may have a stray one far from the rest."
            ) from error
        raise Unreadable(f"The workbook is damaged ({error}).") from error
    return "\n\n".join(parts)


def _table(sheet: CalamineSheet, looks: Looks) -> str:
    top, left = sheet.start or (0, 0)
    most = MAX_CELLS // max(1, sheet.width)
    values = {
        (row, column): value
        for row, line in enumerate(sheet.to_python(nrows=most), top)
        for column, value in enumerate(line, left)
        if value != ""
    }
    known = looks.of(sheet.name, top + most)
    cells = {place: _shown(values.get(place, ""), known.get(place, Look())) for place in {*values, *known}}
    filled = [place for place, text in cells.items() if text.strip()]
    if not filled:
        return "[Empty]"
    rows, columns = (sorted(set(each)) for each in zip(*filled, strict=True))
    parts = [tables.table([[cells.get((row, column), "") for column in columns] for row in rows])]
    if any(look.text.startswith("=") for look in known.values()):
        parts.append("[A formula is shown where the file was saved without its value.]")
    if sheet.height > most:
        parts.append(f"[Cut: these are the first {most:,} of the sheet's {sheet.height:,} rows.]")
    return "\n\n".join(parts)


def _shown(value: object, look: Look) -> str:
    match value:
        case _ if look.text:
            return look.text
        case bool():
            return str(value).upper()
        case int() | float():
            return formatted(value, look.format)
        case datetime.datetime() | datetime.time():
            return str(value.replace(microsecond=0)).removesuffix(":00")
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(total := value.total_seconds())), 60)
            return f"{'-' * (total < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
