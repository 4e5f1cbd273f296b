"""Daily costs as bars, for overview/chart.html. The policy forbids inline styles, so it is SVG."""

import math
from dataclasses import dataclass
from datetime import date

from core.costs.access import Line
from core.llm.access import Usage, total

MAX_BARS = 92
# Of the chart's height. A day that cost anything must not look like one that did not.
LEAST = 1.5


@dataclass(frozen=True)
class Bar:
    label: str
    usage: Usage
    height: float

    @property
    def top(self) -> float:
        return round(100 - self.height, 1)


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    usage: Usage
    ceiling: float
    first: date
    last: date


def chart(days: list[Line]) -> Chart:
    step = 1 if len(days) <= MAX_BARS else 7
    spans = [days[start : start + step] for start in range(0, len(days), step)]
    usages = [total(day.usage for day in span) for span in spans]
    ceiling = _round_up(float(max(usage.known_cost for usage in usages)))
    bars = [
        Bar(_label(span), usage, round(max(LEAST, 100 * float(usage.known_cost) / ceiling), 1))
        if usage.known_cost
        else Bar(_label(span), usage, LEAST if usage.unpriced_calls else 0)
        for span, usage in zip(spans, usages, strict=True)
    ]
    return Chart(bars, total(usages), ceiling, *(date.fromisoformat(days[end].name) for end in (0, -1)))


def _label(span: list[Line]) -> str:
    ends = dict.fromkeys(date.fromisoformat(span[end].name) for end in (0, -1))
    return " to ".join(f"{day:%b} {day.day}" for day in ends)


def _round_up(most: float) -> float:
    if not most:
        return 1
    unit = 10.0 ** math.floor(math.log10(most))
    return next(unit * step for step in (1, 1.5, 2, 3, 4, 6, 8, 10, 15) if unit * step >= most)
