"""Stores tables in SQLite, and answers a query with the notes on what it read."""

import argparse
import re
import sqlite3
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from columns import Column
from csv_column import readings
from csv_report import Tally, escape
from csv_table import BadFile, Row, Table
from sources import Source

BATCH = 2000
MAX_COLUMNS = 900  # SQLite takes 2,000, and each may need a second for its raw text.
MAX_RESULT_CELLS = 5_000_000
TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|(gesamt|zwischen)?summe|(ins)?gesamt):?", re.IGNORECASE)
QUOTED = re.compile(r"""'[^']*'|--.*|/\*[\s\S]*?\*/|"((?:[^"`]|"")*)\"""")


class Unclear(Exception):
    """The message says what to pass or change."""


@dataclass
class Stored:
    name: str
    columns: list[Column]
    rows: int
    notes: list[str]

    def notes_on(self, names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [f"Note on {self.name}: {note}" for note in self.notes] + [
            f"Note on {self.name}.{column.name}: {note}"
            for column in self.columns
            if column.name in wanted
            for note in column.notes()
        ]


class Database:
    def __init__(self, options: argparse.Namespace) -> None:
        self.tables: dict[str, Stored] = {}
        self._options = options
        self._sql = sqlite3.connect("")
        self._sql.create_aggregate("median", 1, _aggregate(statistics.median, 1))
        self._sql.create_aggregate("stdev", 1, _aggregate(statistics.stdev, 2))

    def load(self, source: Source) -> None:
        name = _name(source.name, "table", self.tables)
        columns = self._columns(source.read())
        fields = [f'"{column.name}" {"REAL" if column.kind == "number" else "TEXT"}' for column in columns]
        names, raw = [column.name for column in columns], []
        for index, column in enumerate(columns):
            if column.has_misfits:
                column.raw_name = _name(f"{column.name}_raw", "", names)
                names.append(column.raw_name)
                fields.append(f'"{column.raw_name}" TEXT')
                raw.append(index)
        self._sql.execute(f'CREATE TABLE "{name}" ({", ".join(fields)})')
        table = source.read()
        listed = ", ".join(f'"{each}"' for each in names)
        count = self._sql.executemany(
            f'INSERT INTO "{name}" (rowid, {listed}) VALUES (?{", ?" * len(names)})',
            (
                [line, *(c.value(line, cell) for c, cell in zip(columns, cells, strict=True))]
                + [str(cells[index]) or None for index in raw]
                for line, cells in self._data(table)
            ),
        ).rowcount
        (distinct,) = self._sql.execute(f'SELECT count(*) FROM (SELECT DISTINCT * FROM "{name}")').fetchone()
        if distinct < count:
            table.notes.append(f"Rows that repeat another, and are in the table: {count - distinct:,}.")
        if any(kind != "boolean" for heading in table.header for kind, _ in readings(heading)):
            table.notes.append("The header holds a number or a date. If it is data, pass --no-header.")
        self.tables[name] = Stored(name, columns, count, table.notes)

    def _columns(self, table: Table) -> list[Column]:
        if len(table.header) > MAX_COLUMNS:
            raise BadFile(f"The table has {len(table.header):,} columns. The limit is {MAX_COLUMNS}.")
        columns: list[Column] = []
        for number, heading in enumerate(table.header, 1):
            taken = ["rowid", *(column.name for column in columns)]
            columns.append(Column(_name(heading, f"column_{number}", taken), heading))
        rows = (cells for _, cells in self._data(table))
        while batch := list(islice(rows, BATCH)):
            for column, cells in zip(columns, zip(*batch, strict=True), strict=True):
                column.study(cells)
        typed = [column for column in columns if not {column.name, column.heading} & set(self._options.text)]
        hints = [
            {self._options.decimal, self._options.dates},
            {column.candidates[0] for column in typed if len(column.candidates) == 1},
            # Programs that write a decimal comma separate cells with something else.
            {"point"} if table.delimiter == "," else set(),
        ]
        for column in typed:
            column.decide(hints)
        return columns

    def _data(self, table: Table) -> Iterator[Row]:
        """The rows at the header's width, less a closing total. Adds its notes to the table's."""
        width = len(table.header)
        ragged, totals = Tally(), Tally()
        held = None
        for line, cells in table.rows:
            if held:
                totals.add(held[0])
                yield held
                held = None
            if len(cells) < width or any(cells[width:]):
                ragged.add(line)
            row = line, cells[:width] + [""] * (width - len(cells))
            if not self._options.keep_total and TOTAL.fullmatch(next(filter(None, cells))):
                held = row
            else:
                yield row
        if held:
            table.notes.append(f"Line {held[0]} looks like a total, and was left out. --keep-total keeps it.")
        if totals.count:
            table.notes.append(f"Rows that look like totals, and are in the table: {totals}.")
        if ragged.count:
            table.notes.append(
                f"Rows with more or fewer cells than the header, whose values may be misplaced: {ragged}."
            )

    def check_names(self, names: Iterable[str]) -> None:
        known = {n for table in self.tables.values() for c in table.columns for n in (c.name, c.heading)}
        if unknown := [name for name in names if name not in known]:
            raise Unclear(f"There is no column {escape(unknown[0])}. The tables are:\n{self.outline()}")

    def ask(self, query: str) -> tuple[list[str], list[Sequence[Any]], list[str]]:
        """The result's header and rows, and the notes on the tables and columns that it rests on."""
        used: dict[str, set[str]] = defaultdict(set)

        def watch(action: int, table: str | None, column: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ and table in self.tables:
                used[table].add(column or "")
            return sqlite3.SQLITE_OK

        self._sql.set_authorizer(watch)
        # SQLite takes a misspelt "name" for text, whose sum is 0. In backticks it is an error.
        cursor = self._sql.execute(QUOTED.sub(lambda m: m[0] if m[1] is None else f"`{m[1]}`", query))
        if not cursor.description:
            raise Unclear("--sql takes one SELECT. Nothing is kept between calls, so use WITH for steps.")
        # The authorizer is not told of the columns in a join's USING.
        for name in re.findall(r"\w+", " ".join(re.findall(r"using\s*\(([^)]*)", query.lower()))):
            for table in self.tables:
                if re.search(rf"\b{table}\b", query.lower()):
                    used[table].add(name)
        for name, columns in used.items():
            for column in self.tables[name].columns:
                if column.doubt and column.name in columns:
                    raise Unclear(f"{name}.{column.name}: {column.doubt}")
        limit = MAX_RESULT_CELLS // len(cursor.description)
        rows = cursor.fetchmany(limit + 1)
        if len(rows) > limit:
            raise Unclear(f"The result is over the limit of {MAX_RESULT_CELLS:,} cells. Group or filter it.")
        notes = [note for name, columns in used.items() for note in self.tables[name].notes_on(columns)]
        return [field[0] for field in cursor.description], rows, notes

    def spelled(self, name: str) -> str:
        """In quotes if SQL keeps the word for itself, as it does "order"."""
        try:
            self._sql.execute(f'SELECT {name} FROM (SELECT 1 AS "{name}")')
        except sqlite3.Error:
            return f'"{name}"'
        return name

    def outline(self) -> str:
        return "\n".join(
            f"{self.spelled(name)}({', '.join(self.spelled(column.name) for column in table.columns)})"
            for name, table in self.tables.items()
        )


def _name(text: str, fallback: str, taken: Collection[str]) -> str:
    """A name that needs no quotes: `Unit price (€)` becomes `unit_price`."""
    text = unicodedata.normalize("NFC", text).lower()
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in text)
    base = "_".join(kept.split()) or fallback
    if base[0].isdigit() or base.startswith("sqlite_"):
        base = f"_{base}"
    numbered = (f"{base}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (base, *numbered) if name not in taken)


def _aggregate(function: Callable[[list[float]], float], least: int) -> Any:
    class Aggregate(list[float]):
        def step(self, value: float | None) -> None:
            if value is not None:
                self.append(float(value))

        def finalize(self) -> float | None:
            return function(self) if len(self) >= least else None

    return Aggregate
