"""Decides what a column holds, and turns its cells into values for SQL."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, time
from functools import lru_cache
from typing import Any

from csv_column import MAX_TYPED_LENGTH, PLACEHOLDERS, readings
from csv_report import Tally, escape
from sources import Fraction

STYLES = {"number": ("point", "comma"), "date": ("dmy", "mdy")}
OPTIONS = {"number": "--decimal point or --decimal comma", "date": "--dates dmy or --dates mdy"}
# Postcodes, phone numbers, and identifiers with more digits than a number keeps.
CODE = re.compile(r"0\d+|\+\d{9,}|\d{16,}")
UNIT = re.compile(r"[$€£¥%]")
# The usual cases, taken first for speed: a plain number, and words that cannot be a date such as "May 1".
PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:([.,])(?:\d\d?|\d{4,}))?")
WORDS = re.compile(r"(?![a-z]{3,} \d)[a-z]", re.IGNORECASE)
STYLES_BY_MARK = {None: STYLES["number"], ".": ("point",), ",": ("comma",)}
EXAMPLES = 3


def meanings(text: str) -> dict[str, Any]:
    """The text's value in each style of writing numbers or dates that it fits."""
    if isinstance(text, Fraction):
        return dict.fromkeys(STYLES["number"], float(text))
    if len(text) > MAX_TYPED_LENGTH or WORDS.match(text):
        return {}
    if plain := PLAIN.fullmatch(text):
        return dict.fromkeys(STYLES_BY_MARK[plain[1]], float(text.replace(",", ".")))
    found = {}
    for (kind, style), value in readings(text).items():
        if kind in STYLES:
            found |= dict.fromkeys(STYLES["date"] if style == "ymd" else [style], value)
    return found


@lru_cache(maxsize=65536, typed=True)
def _converted(text: str, style: str, with_time: bool) -> str | float | None:
    if (value := meanings(text).get(style)) is None:
        return None
    if style in STYLES["number"]:
        return float(value)
    moment = value.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(" ") if with_time else moment.date().isoformat()


class Column:
    def __init__(self, name: str, heading: str) -> None:
        self.name, self.heading = name, heading
        self.kind = "text"
        self.style = ""
        self.raw_name = ""  # The column that keeps its text, if some values do not fit.
        self.examples: list[str] = []
        self.doubt = ""  # Why it cannot be used until an option says how to read it.
        self.misfits = Tally()
        self.missing = self._filled = 0
        self._inferred = ""
        self._fits: Counter[str] = Counter()
        self._two_ways: dict[str, str] = {}
        self._units: set[str] = set()
        self._has_codes = self._has_fractions = self._has_times = self._has_zones = False

    def study(self, cells: Sequence[str]) -> None:
        for (text, _), count in Counter(zip(cells, map(type, cells), strict=True)).items():
            if text and len(self.examples) < EXAMPLES and text not in self.examples:
                self.examples.append(text)
            if not text or text.lower() in PLACEHOLDERS:
                self.missing += count
                continue
            self._filled += count
            self._has_codes |= bool(CODE.fullmatch(text))
            found = meanings(text)
            for style in found:
                self._fits[style] += count
            if not found:
                continue
            if len(set(found.values())) > 1:
                self._two_ways.setdefault("date" if "dmy" in found else "number", text)
            if moment := found.get("dmy") or found.get("mdy"):
                self._has_times |= moment.time() != time()
                self._has_zones |= bool(moment.utcoffset())
            else:
                self._has_fractions = self._has_fractions or all(n != int(n) for n in found.values())
                self._units.update(UNIT.findall(text))

    @property
    def candidates(self) -> list[str]:
        """The styles that fit the most values, if that is most of them."""
        if self._has_codes and not (self._has_fractions or self._fits["dmy"] or self._fits["mdy"]):
            return []
        most = max(self._fits.values(), default=0)
        return [style for style, count in self._fits.items() if count == most > self._filled / 2]

    def decide(self, hints: list[set[str]]) -> None:
        """Where two styles fit and disagree, the first hint that names just one of them settles it.

        The hints begin with the options that were passed. Any other is owned up to in a note.
        """
        if not (styles := self.candidates):
            return
        self.kind = "number" if styles[0] in STYLES["number"] else "date"
        if len(styles) > 1 and (example := self._two_ways.get(self.kind)):
            hinted = next((both for hint in hints if len(both := hint.intersection(styles)) == 1), None)
            if hinted is None:
                self.doubt = (
                    f"{escape(example)} can be read in two ways. "
                    f"Pass {OPTIONS[self.kind]}, or --text {self.name} to keep it as written."
                )
                self.kind = "unclear"
                return
            styles = list(hinted)
            if styles[0] not in hints[0]:
                self._inferred = example
        self.style = styles[0]

    @property
    def has_misfits(self) -> bool:
        return bool(self.style) and self._fits[self.style] < self._filled

    def value(self, line: int, text: str) -> str | float | None:
        if not (text and self.style):
            return str(text) or None
        value = _converted(text, self.style, self._has_times or self._has_zones)
        if value is None and text.lower() not in PLACEHOLDERS:
            self.misfits.add(line)
        return value

    def notes(self) -> list[str]:
        notes = [self.doubt] if self.doubt else []
        if self._inferred:
            notes.append(
                f"{escape(self._inferred)} was read as {self.value(0, self._inferred)}, going by the rest of "
                f"the file. To be sure, pass {OPTIONS[self.kind]}."
            )
        if self.misfits.count:
            notes.append(f"Not a {self.kind}, so NULL: {self.misfits}. {self.raw_name} has the text.")
        if self.kind == "number" and len(self._units) > 1:
            notes.append(f"The units differ ({' '.join(sorted(self._units))}), and were dropped.")
        if self.kind == "date" and self._has_zones:
            notes.append("The times were moved to UTC.")
        if self.kind == "text" and self._fits:
            notes.append("This is text, though some values look like numbers or dates. Do not add them up.")
        return notes
