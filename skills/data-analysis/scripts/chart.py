"""Bar and line charts as SVG: the first column has the labels, and each further one is a series."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from textwrap import wrap
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

Rows = Sequence[Sequence[Any]]

WIDTH, MARGIN, LETTER = 720, 24, 7  # A letter's width is an estimate, since the reader's font is unknown.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")  # Told apart with colour blindness too.
INK, MUTED, GRID = "#1f2328", "#59636e", "#e4e7eb"
MAX_BARS, MAX_POINTS, MAX_LABEL = 40, 5000, 32


class NoChart(Exception):
    """The message says how the query must change."""


class Drawing:
    """Begins with the title and the legend. `top` is where the plot may start."""

    def __init__(self, title: str, header: Sequence[str]) -> None:
        title = _plain(title or f"{', '.join(header[1:])} by {header[0]}")
        font = {"font-family": "system-ui, sans-serif", "font-size": "12"}
        self.root = Element("svg", font, xmlns="http://www.w3.org/2000/svg", role="img")
        SubElement(self.root, "title").text = title
        self.add("rect", width="100%", height="100%", fill="#fff")
        self.top = MARGIN
        for line in wrap(title, 70):
            self.text(MARGIN, self.top + 8, line, fill=INK, font_size=16, font_weight=600)
            self.top += 22
        if len(header) > 2:
            x = MARGIN
            for name, colour in zip(map(_label, header[1:]), COLOURS, strict=False):
                if x + 16 + len(name) * LETTER > WIDTH - MARGIN:
                    x, self.top = MARGIN, self.top + 20
                self.add("circle", cx=x + 5, cy=self.top + 10, r=5, fill=colour)
                self.text(x + 16, self.top + 10, name)
                x += 32 + len(name) * LETTER
            self.top += 20
        self.top += 14

    def add(self, tag: str, **values: Any) -> Element:
        written = {
            k.replace("_", "-"): str(round(v, 1) if type(v) is float else v) for k, v in values.items()
        }
        return SubElement(self.root, tag, written)

    def text(self, x: float, y: float, text: str, anchor: str = "start", **more: Any) -> None:
        self.add("text", x=x, y=y + 4, text_anchor=anchor, **({"fill": MUTED} | more)).text = text

    def finish(self, bottom: int) -> str:
        height = bottom + MARGIN
        self.root.attrib |= {"viewBox": f"0 0 {WIDTH} {height}", "width": str(WIDTH), "height": str(height)}
        return tostring(self.root, encoding="unicode") + "\n"


def bars(title: str, header: Sequence[str], rows: Rows) -> str:
    values = _values(header, rows, MAX_BARS)
    drawing = Drawing(title, header)
    low, high = min(0, *values), max(0, *values)
    places = _places(values)
    room = LETTER * max(len(f"{value:,.{places}f}") for value in values) + 8
    labels_end = MARGIN + LETTER * max(len(_label(row[0])) for row in rows)
    left = labels_end + 10 + (room if low < 0 else 0)
    scale = (WIDTH - MARGIN - room - left) / (high - low or 1)
    zero = left - low * scale
    thick = 20 if len(header) == 2 else 14
    y = drawing.top
    for label, *series in rows:
        drawing.text(labels_end, y + (thick + 1) * len(series) / 2, _label(label), "end", fill=INK)
        for value, colour in zip(series, COLOURS, strict=False):
            if value is None:
                drawing.text(zero + 6, y + thick / 2, "no value")
            else:
                end = zero + value * scale
                drawing.add("rect", x=min(zero, end), y=y, width=abs(end - zero), height=thick, fill=colour)
                x, anchor = (end - 6, "end") if value < 0 else (end + 6, "start")
                drawing.text(x, y + thick / 2, f"{value:,.{places}f}", anchor)
            y += thick + 1
        y += 9
    drawing.add("line", x1=zero, x2=zero, y1=drawing.top - 4, y2=y - 6, stroke=MUTED)
    return drawing.finish(y - 6)


def lines(title: str, header: Sequence[str], rows: Rows) -> str:
    ticks = _ticks(_values(header, rows, MAX_POINTS))
    if any(row[0] is None for row in rows) or len({row[0] for row in rows}) < len(rows):
        raise NoChart(f"A line needs one row for each {header[0]}, and no NULL there. Group or filter by it.")
    drawing = Drawing(title, header)
    placed = sorted(zip(_positions([row[0] for row in rows]), rows, strict=True), key=lambda pair: pair[0])
    places = _places(ticks)
    label_width = LETTER * max(len(_label(row[0])) for row in rows)
    left = MARGIN + max(LETTER * max(len(f"{tick:,.{places}f}") for tick in ticks) + 8, label_width // 2)
    right, bottom = WIDTH - MARGIN - label_width // 2, drawing.top + 280
    first, last = placed[0][0], placed[-1][0]
    xs = [left + (right - left) * (at - first) / (last - first or 1) for at, _ in placed]

    def y_of(value: float) -> float:
        return bottom - (bottom - drawing.top) * (value - ticks[0]) / (ticks[-1] - ticks[0])

    for tick in ticks:
        drawing.add("line", x1=left, x2=right, y1=y_of(tick), y2=y_of(tick), stroke=GRID if tick else MUTED)
        drawing.text(left - 8, y_of(tick), f"{tick:,.{places}f}", "end")
    free_from = -math.inf
    for x, (_, row) in zip(xs, placed, strict=True):
        if x >= free_from:
            drawing.add("line", x1=x, x2=x, y1=bottom, y2=bottom + 4, stroke=MUTED)
            drawing.text(x, bottom + 16, _label(row[0]), "middle")
            free_from = x + label_width + 16
    for index, colour in zip(range(1, len(header)), COLOURS, strict=False):
        series = zip(xs, (row[index] for _, row in placed), strict=True)
        # A missing value breaks the line.
        for is_gap, run in groupby(series, key=lambda point: point[1] is None):
            points = [] if is_gap else [(x, y_of(value)) for x, value in run]
            if len(points) > 1:
                path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
                drawing.add("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
            for x, y in points if len(rows) <= 40 or len(points) == 1 else []:
                drawing.add("circle", cx=x, cy=y, r=3, fill=colour)
    return drawing.finish(bottom + 20)


def _values(header: Sequence[str], rows: Rows, most: int) -> list[float]:
    if not 1 < len(header) <= len(COLOURS) + 1:
        raise NoChart(f"A chart needs a column of labels, then 1 to {len(COLOURS)} columns of numbers.")
    if len(rows) > most:
        raise NoChart(f"This chart takes {most:,} rows, and the result has {len(rows):,}. Group or LIMIT it.")
    values = []
    for row in rows:
        for name, value in zip(header[1:], row[1:], strict=True):
            if isinstance(value, int | float) and math.isfinite(value):
                values.append(value)
            elif value is not None:
                raise NoChart(
                    f"A chart needs numbers after its first column, and {name} has {_label(value)}."
                )
    if not values:
        raise NoChart("The result has no number to draw.")
    return values


def _positions(labels: list[Any]) -> list[float]:
    """Numbers, days and months lie as far apart as they are. Other labels are evenly spaced."""
    if all(isinstance(label, int | float) for label in labels):
        return labels
    try:
        moments = [datetime.fromisoformat(label + "-01" * (len(label) == 7)) for label in labels]
    except (TypeError, ValueError):
        return list(range(len(labels)))
    return [moment.replace(tzinfo=UTC).timestamp() for moment in moments]


def _ticks(values: list[float]) -> list[float]:
    """Round steps that cover the values, and zero too unless they all lie far from it."""
    low, high = min(values), max(values)
    if high - low > max(abs(low), abs(high)) / 3 or math.isclose(low, high):
        low, high = min(low, 0), max(high, 0)
    rough = (high - low or 1) / 6
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    start = math.floor(low / step)
    return [step * count for count in range(start, max(math.ceil(high / step), start + 1) + 1)]


def _places(values: list[float]) -> int:
    """The decimals that all figures get: two at most, unless the figures differ by less than that shows."""
    spread = max(values) - min(values) or abs(values[0]) or 1
    most = min(max(2, 2 - math.floor(math.log10(spread))), 12)
    return next(n for n in range(most + 1) if all(round(v, n) == round(v, most) for v in values))


def _plain(text: str) -> str:
    """One line, without the characters that XML forbids."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _label(value: Any) -> str:
    text = _plain("(none)" if value is None else f"{value:.14g}" if type(value) is float else str(value))
    return text if len(text) <= MAX_LABEL else f"{text[: MAX_LABEL - 1]}…"
