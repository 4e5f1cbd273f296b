"""Costs as a file for a spreadsheet."""

import csv
import io

from core.costs.access import FIGURES, Line
from core.costs.models import By

FORMULA_STARTS = tuple("=+-@＝＋－＠")


def as_csv(by: By, lines: list[Line]) -> bytes:
    file = io.StringIO()
    # Quoted, since where the separator is ";" a bare name could be split into a cell that starts with "=".
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([by.value, *FIGURES, "cost"])
    for line in lines:
        *counts, known = vars(line.usage).values()
        cost = "unknown" if line.usage.cost is None else float(known)
        writer.writerow([_as_text(line.name), *counts, float(known), cost])
    # Excel takes the file for UTF-8 only with the mark.
    return file.getvalue().encode("utf-8-sig")


def _as_text(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(FORMULA_STARTS) else name
