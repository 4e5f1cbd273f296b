"""What is known of one column, gathered a value at a time."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

PLACEHOLDERS = {"na", "n/a", "#n/a", "null", "nan", "none", "-", "\\n"}
BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
UNITS = re.compile(r"^([-+]?)[$€£¥]\s?|\s?[$€£¥%]$")
# A leading zero marks a code, such as a postcode, and no quantity.
NUMBER = (
    r"[-+]?((0|[1-9]\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d+)?|[{mark}]\d+)"
    r"([eE][-+]?\d{{1,3}})?"
)
# The usual case, taken first for speed. Three decimals could be a group of thousands.
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(\.(?:\d\d?|\d{4,}))?")
SPACERS = " '’\xa0\u202f"
NUMBERS = [
    (style, re.compile(NUMBER.format(mark=mark, group=group)), str.maketrans(mark, ".", group))
    for style, mark, group in [("point", ".", "," + SPACERS), ("comma", ",", "." + SPACERS)]
]
DATE = re.compile(r"(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[ T](\d\d?)(:\d\d.*?) ?([AP]M)?)?", re.IGNORECASE)
NAMED_DATE = re.compile(
    r"((?P<day>\d\d?)[- ](?P<month>[a-z]{3})[a-z]*|(?P<month_first>[a-z]{3})[a-z]* (?P<day_second>\d\d?))"
    r",?[- ](?P<year>\d{4})",
    re.IGNORECASE,
)
MAX_TYPED_LENGTH = 64
# East Asian keyboards type digits and signs at full width.
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

Reading = tuple[str, str]  # A type and a way of writing it, such as ("number", "comma").


@lru_cache(maxsize=65536)
def readings(text: str) -> dict[Reading, Any]:
    """Every way in which the text can be read, with its value in each."""
    if not text.isascii():
        text = text.translate(NARROW)
    if plain_number := PLAIN_NUMBER.fullmatch(text):
        value = Decimal(text)
        return {("number", "point"): value} | ({} if plain_number[1] else {("number", "comma"): value})
    if text.lower() in BOOLEANS:
        return {("boolean", ""): BOOLEANS[text.lower()]}
    found: dict[Reading, Any] = {}
    bare = UNITS.sub(r"\1", text.replace("−", "-"))
    if bare.startswith("(") and bare.endswith(")"):
        bare = "-" + UNITS.sub(r"\1", bare[1:-1])
    elif bare.endswith("-"):
        bare = "-" + bare[:-1]
    for style, pattern, plain in NUMBERS:
        if pattern.fullmatch(bare):
            found["number", style] = Decimal(bare.translate(plain))
    if date := DATE.fullmatch(text):
        first, _, second, third, hour, rest, half = date.groups()
        hours = int(hour or 0) if not half else int(hour) % 12 + 12 * (half.upper() == "PM")
        orders = {"ymd": (first, second, third), "dmy": (third, second, first), "mdy": (third, first, second)}
        for order, (year, month, day) in orders.items():
            if len(year) == 2 and order != "ymd":
                year = ("20" if year < "69" else "19") + year
            with suppress(ValueError):
                moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hours:02}{rest or ':00'}")
                found["date", order] = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    elif date := NAMED_DATE.fullmatch(text):
        day, month = date["day"] or date["day_second"], date["month"] or date["month_first"]
        with suppress(ValueError):
            moment = datetime.strptime(f"{date['year']} {month} {day}", "%Y %b %d")
            found["date", "ymd"] = moment.replace(tzinfo=UTC)
    return found


@dataclass
class Span:
    """The values that fit one reading. The ends are kept as the file spells them."""

    low: tuple[Any, str]
    high: tuple[Any, str]
    first_misfit: tuple[int, str] | None
    count: int = 0


class Column:
    def __init__(self, name: str, max_distinct: int, ruled_out: set[str]) -> None:
        self.name = name
        self.empty = self.placeholders = self.filled = 0
        self.values: Counter[str] = Counter()
        self.capped = False
        self.spans: dict[Reading, Span] = {}
        self._first: tuple[int, str] | None = None
        self._max_distinct = max_distinct
        self._ruled_out = ruled_out

    def add(self, line: int, text: str) -> None:
        if not text:
            self.empty += 1
            return
        if text.lower() in PLACEHOLDERS:
            self.placeholders += 1
            return
        self.filled += 1
        short = len(text) <= MAX_TYPED_LENGTH
        key = text if short else f"{text[:MAX_TYPED_LENGTH]}{hash(text)}"
        if key in self.values or len(self.values) < self._max_distinct:
            self.values[key] += 1
        else:
            self.capped = True

        found = readings(text) if short else {}
        for reading, value in found.items():
            span = self.spans.get(reading)
            if span is None:
                span = self.spans[reading] = Span((value, text), (value, text), self._first)
            span.count += 1
            if value < span.low[0]:
                span.low = value, text
            elif value > span.high[0]:
                span.high = value, text
        if len(found) < len(self.spans):
            for reading, span in self.spans.items():
                if span.first_misfit is None and reading not in found:
                    span.first_misfit = line, key
        self._first = self._first or (line, key)

    def best(self) -> dict[Reading, Span]:
        """The readings that fit the most values, if that is most of them. Empty for text."""
        spans = {reading: span for reading, span in self.spans.items() if reading[1] not in self._ruled_out}
        most = max((span.count for span in spans.values()), default=0)
        return {reading: span for reading, span in spans.items() if span.count == most > self.filled / 2}
