#!/usr/bin/env python3
"""Run SQL over CSV files and workbooks. With no --sql, list their tables."""

import argparse
import csv
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# The csv-profile skill knows how people save tables.
sys.path.append(str(Path(__file__).resolve().parents[2] / "csv-profile" / "scripts"))
try:
    from csv_options import explained, parse
except ImportError:
    sys.exit("This needs the scripts of the bundled csv-profile skill. An admin can reset it under Skills.")

import chart
from csv_report import escape, markdown_table
from database import Database, Unclear
from sources import sources

SHOWN_ROWS = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--sql", help="one SQLite query")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="save all rows of the result")
    parser.add_argument("--bar", type=Path, metavar="FILE.svg", help="save a bar chart")
    parser.add_argument("--line", type=Path, metavar="FILE.svg", help="save a line chart")
    parser.add_argument("--title", default="", help="of the chart")
    parser.add_argument("--sheet", help="default: all")
    parser.add_argument("--text", action="append", default=[], metavar="COLUMN", help="keep it as written")
    parser.add_argument("--keep-total", action="store_true", help="a last row named Total is data")
    options = parse(parser)
    targets = {path.resolve() for path in (options.csv, options.bar, options.line) if path}
    if targets and not options.sql:
        parser.error("--csv, --bar and --line save the result of --sql, which is missing")
    if targets & {path.resolve() for path in options.files}:
        parser.error("the result would overwrite a file that it is read from")
    for name in ("sheet", "encoding", "delimiter", "skip", "no_header"):
        if len(options.files) > 1 and getattr(options, name) != parser.get_default(name):
            parser.error(f"--{name.replace('_', '-')} takes one file. Save that with --csv, then join it")
    return options


def listing(database: Database) -> list[str]:
    blocks = []
    for table in database.tables.values():
        rows = [
            (database.spelled(each.name), each.kind, each.heading, each.missing, " · ".join(each.examples))
            for each in table.columns
        ]
        blocks += [
            f"### {database.spelled(table.name)} ({table.rows:,} rows)",
            _table(["Column", "Type", "Heading", "Missing", "Examples"], rows),
            *table.notes_on(column.name for column in table.columns),
        ]
    return blocks


def answer(database: Database, options: argparse.Namespace) -> list[str]:
    header, rows, notes = database.ask(options.sql)
    # Drawn first, so that a result that makes no chart leaves no file.
    charts = [
        (path, draw(options.title, header, rows))
        for path, draw in ((options.bar, chart.bars), (options.line, chart.lines))
        if path
    ]
    blocks = [_table(header, rows[:SHOWN_ROWS]) if rows else "No rows."]
    if len(rows) > SHOWN_ROWS:
        blocks.append(f"These are the first {SHOWN_ROWS} of {len(rows):,} rows.")
    for path, drawing in charts:
        with explained(path, "utf-8"):
            path.write_text(drawing, "utf-8")
    if options.csv:
        with explained(options.csv, "utf-8"), options.csv.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows(map(_for_spreadsheet, row) for row in [header, *rows])
    saved = [f"Saved {path}." for path in (options.csv, options.bar, options.line) if path]
    return [*blocks, *notes, *saved]


def _written(value: Any) -> str:
    if isinstance(value, float):
        # Fourteen digits hide the noise of binary fractions.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.14g}"
    return "" if value is None else str(value)


def _for_spreadsheet(value: Any) -> str:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else _written(value)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = (["NULL" if value is None else escape(_written(value)) for value in row] for row in rows)
    return markdown_table([escape(name) for name in header], cells)


def main() -> None:
    options = arguments()
    database = Database(options)
    for path in options.files:
        with explained(path, options.encoding):
            for source in sources(path, options):
                database.load(source)
    try:
        database.check_names(options.text)
        blocks = answer(database, options) if options.sql else listing(database)
    except (Unclear, chart.NoChart) as error:
        sys.exit(str(error))
    except sqlite3.Error as error:
        sys.exit(f"SQLite: {error}\nThe tables are:\n{database.outline()}")
    sys.stdout.buffer.write(("\n\n".join(blocks) + "\n").encode())


if __name__ == "__main__":
    main()
