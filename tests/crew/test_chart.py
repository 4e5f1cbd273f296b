import random
import runpy
from xml.etree.ElementTree import fromstring

import pytest
from django.conf import settings

chart = runpy.run_path(str(settings.BASE_DIR / "skills/data-analysis/scripts/chart.py"))


def shapes(svg, tag):
    return fromstring(svg).findall(f"{{*}}{tag}")


def test_bars_start_at_zero_and_labels_stay_text():
    rows = [("<script>\x01&", 1500.5), ("Loss", -750.25), (None, None)]
    svg = chart["bars"]("A & B", ["name", "profit"], rows)
    _, gain, loss = shapes(svg, "rect")
    zero = float(shapes(svg, "line")[0].get("x1"))
    assert float(gain.get("x")) == zero
    assert float(loss.get("x")) + float(loss.get("width")) == pytest.approx(zero, abs=0.2)
    assert float(gain.get("width")) == pytest.approx(2 * float(loss.get("width")), abs=0.2)
    texts = [each.text for each in shapes(svg, "text")]
    assert texts == ["A & B", "<script> &", "1,500.50", "Loss", "-750.25", "(none)", "no value"]


def test_a_line_keeps_the_calendar_and_breaks_at_a_missing_value():
    rows = [("2025-01-05", 3), ("2025-01-01", 1), ("2025-01-02", 2), ("2025-01-06", None), ("2025-01-07", 1)]
    svg = chart["lines"]("", ["day", "sales"], rows)
    [line] = shapes(svg, "polyline")
    (x0, y0), (x1, y1), (x2, y2) = (map(float, point.split(",")) for point in line.get("points").split())
    assert x2 - x1 == pytest.approx(3 * (x1 - x0), abs=0.5)
    assert y0 - y1 == pytest.approx(y1 - y2, abs=0.2) and y0 > y1
    assert len(shapes(svg, "circle")) == 4


@pytest.mark.parametrize(
    ("kind", "rows", "cause"),
    [
        ("bars", [("a", "many")], "n has many"),
        ("bars", [("a", 1)] * 41, "takes 40 rows"),
        ("bars", [], "no number"),
        ("lines", [("a", 1), ("a", 2)], "one row for each x"),
    ],
)
def test_a_result_that_makes_no_chart_is_told_why(kind, rows, cause):
    with pytest.raises(chart["NoChart"], match=cause):
        chart[kind]("", ["x", "n"], rows)


@pytest.mark.parametrize("kind", ["bars", "lines"])
def test_random_figures_stay_inside_the_picture(kind):
    chance = random.Random(kind)
    for _ in range(100):
        size, centre, series = (
            10 ** chance.randint(-6, 12),
            chance.choice([0, 0, 50, -50]),
            chance.randint(1, 5),
        )
        rows = [
            (
                f"{row}{'x' * chance.randint(0, 50)}.",
                *(size * (centre + chance.randint(-3, 3)) for _ in range(series)),
            )
            for row in range(chance.randint(1, 12))
        ]
        root = fromstring(chart[kind]("", ["x", *"abcde"[:series]], rows))
        for shape in root:
            for names, side in ((("x", "cx", "x2", "width"), "width"), (("y", "cy", "y2"), "height")):
                places = [float(shape.get(name, "0").removesuffix("%")) for name in names]
                assert all(0 <= place <= float(root.get(side)) for place in places), rows
