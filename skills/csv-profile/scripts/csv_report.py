"""The three sections of a profile, in Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from csv_column import Column, readings
from csv_table import DELIMITERS, Table

# These bound the memory used. A figure that one of them cuts short is marked "at least".
MAX_DISTINCT_VALUES = 1_000_000
MAX_REMEMBERED_ROWS = 2_000_000
EXAMPLES = 5
MAX_SHOWN = 60
OPTIONS = {"number": "`--decimal point` or `--decimal comma`", "date": "`--dates dmy` or `--dates mdy`"}


@dataclass
class Tally:
    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.lines) < EXAMPLES:
            self.lines.append(line)

    def __str__(self) -> str:
        if not self.count:
            return "0"
        lines = ", ".join(map(str, self.lines)) + (", …" if self.count > EXAMPLES else "")
        return f"{self.count:,} ({'line' if self.count == 1 else 'lines'} {lines})"


class Profile:
    def __init__(self, table: Table, modes: Sequence[str], ruled_out: set[str]) -> None:
        self.table = table
        width = len(table.header)
        self.columns = [
            Column(name or f"(column {number})", MAX_DISTINCT_VALUES // width, ruled_out)
            for number, name in enumerate(table.header, 1)
        ]
        self.rows = 0
        self.first_rows: list[list[str]] = []
        self.last_row = [""]
        self.duplicates, self.ragged = Tally(), Tally()
        self.forgot_rows = False
        seen: set[int] = set()
        needs_values = list(modes) != ["shape"]
        for line, cells in table.rows:
            self.rows += 1
            self.last_row = cells
            if len(cells) < width or any(cells[width:]):
                self.ragged.add(line)
            else:
                del cells[width:]
            cells += [""] * (width - len(cells))
            if self.rows <= EXAMPLES:
                self.first_rows.append(cells[:width])
            if needs_values:
                for column, cell in zip(self.columns, cells, strict=False):
                    column.add(line, cell)
            if "quality" in modes:
                self._note_duplicate(line, hash(tuple(cells)), seen)

    def _note_duplicate(self, line: int, key: int, seen: set[int]) -> None:
        if key in seen:
            self.duplicates.add(line)
        elif len(seen) < MAX_REMEMBERED_ROWS:
            seen.add(key)
        else:
            self.forgot_rows = True


def shape(profile: Profile) -> list[str]:
    delimiter = profile.table.delimiter
    facts = [f"- Rows: {profile.rows:,}", f"- Columns: {len(profile.columns):,}"]
    if len(profile.columns) > 1:
        facts.append(f"- Delimiter: {DELIMITERS.get(delimiter) or escape(delimiter)}")
    names = [escape(column.name) for column in profile.columns]
    return [
        "\n".join(facts),
        "First rows:",
        markdown_table(names, (map(escape, row) for row in profile.first_rows)),
    ]


def columns(profile: Profile) -> list[str]:
    rows, notes = [], []
    for column in profile.columns:
        kind, extent = ("text" if column.filled else "empty"), ""
        if best := column.best():
            if profile.table.delimiter == "," and ("number", "point") in best:
                # Programs that write a decimal comma separate cells with something else.
                best.pop(("number", "comma"), None)
            (kind, _), span = next(iter(best.items()))
            if kind != "boolean":
                extent = f"{escape(span.low[1])} to {escape(span.high[1])}"
            # The ends are shown as written, so two readings matter only if they put them elsewhere.
            if any((other.low[1], other.high[1]) != (span.low[1], span.high[1]) for other in best.values()):
                extent = "ambiguous"
                notes.append(
                    f"The {kind}s in {escape(column.name)} can be read in two ways. Pass {OPTIONS[kind]}."
                )
            if span.count < column.filled:
                kind = f"mostly {kind}"
        common = [(text, count) for text, count in column.values.most_common(3) if count > 1]
        bound = "at least " if column.capped else ""
        top = ", ".join(f"{escape(text)} ({count:,})" for text, count in common)
        if column.capped:
            notes.append(
                f"{escape(column.name)}: only the first {len(column.values):,} distinct values were counted."
            )
        rows.append([escape(column.name), kind, extent, f"{bound}{len(column.values):,}", top])
    return [markdown_table(["Column", "Type", "Range", "Distinct", "Most common"], rows), *notes]


def quality(profile: Profile) -> list[str]:
    names = [column.name for column in profile.columns]
    missing = sum(column.empty + column.placeholders for column in profile.columns)
    facts = [
        f"- Missing values: {missing:,} of {profile.rows * len(names):,}",
        f"- Duplicate rows: {'at least ' if profile.forgot_rows else ''}{profile.duplicates}",
        f"- Ragged rows, with more or fewer cells than the header: {profile.ragged}",
    ]
    if repeated := len(names) - len(set(names)):
        facts.append(f"- Repeated column names: {repeated:,}")
    rows = []
    for column in profile.columns:
        misfits = "0"
        span = next(iter(column.best().values()), None)
        if span and span.first_misfit:
            line, text = span.first_misfit
            misfits = f"{column.filled - span.count:,} (first on line {line}: {escape(text)})"
        if column.empty or column.placeholders or misfits != "0":
            rows.append([escape(column.name), f"{column.empty:,}", f"{column.placeholders:,}", misfits])
    header = ["Column", "Empty", "Placeholders such as N/A", "Wrong type"]
    return ["\n".join(facts), *([markdown_table(header, rows)] if rows else [])]


def remarks(profile: Profile) -> list[str]:
    notes = list(profile.table.notes)
    if any(kind != "boolean" for name in profile.table.header for kind, _ in readings(name)):
        notes.append(
            "The header holds a number or a date. If it is really a row of data, pass `--no-header`."
        )
    if re.fullmatch(r"(grand )?(totals?|sum):?", profile.last_row[0], re.IGNORECASE):
        notes.append("The last row looks like a total. It is counted as data.")
    return notes


def escape(text: str) -> str:
    """Text as one line that means nothing to Markdown or HTML."""
    if len(text) > MAX_SHOWN:
        text = f"{text[:MAX_SHOWN]}…"
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
