import csv
import html
import io
import random
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from core.catalog.skills import staged_skills
from tests.catalog.definitions import write

ORDERS = """\
id,day,city,price
1,2025-01-15,Köln,1234.5
2,2025-02-03,"Paris
Nord",9.99
3,2025-11-02,Köln,
3,2025-11-02,Köln,
"""
COLUMNS = [
    ["id", "number", "1 to 3", "3", "3 (2)"],
    ["day", "date", "2025-01-15 to 2025-11-02", "3", "2025-11-02 (2)"],
    ["city", "text", "", "2", "Köln (3)"],
    ["price", "number", "9.99 to 1234.5", "2", ""],
]
SAVED_AS = {
    "plain": ORDERS,
    "windows": "\ufeff" + ORDERS.replace("\n", "\r\n"),
    "semicolons": ORDERS.replace(",", ";"),
    "tabs": ORDERS.replace(",", "\t"),
    "spaces": ORDERS.replace(",", ", "),
    "sep line": "sep=:\n" + ORDERS.replace(",", ":"),
    "blank rows": "\n" + ORDERS.replace("\n3", "\n,,,\n \n3") + "\n\n",
    "title": "Orders,,,\nExported,today\n\n" + ORDERS,
    "trailing delimiter": ORDERS.replace("\n", ",\n").replace("Paris,", "Paris"),
    "split accent": ORDERS.replace("ö", "o\u0308", 1),
    "fenced": f"```csv\n{ORDERS}```\n",
}


@pytest.fixture
def profile(tmp_path):
    script = staged_skills() / "csv-profile/scripts/profile_csv.py"

    def run(content, *arguments, status=0):
        path = write(tmp_path / "table.csv", content)
        # -S: the standard library must be enough.
        command = [sys.executable, "-S", script, path, *arguments]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def table(markdown):
    """The body cells as a browser would show them. A cell that holds markup is missed."""
    rows = MarkdownIt("js-default", {"html": True}).render(markdown).split("<tr>")[2:]
    return [[html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", row)] for row in rows]


@pytest.mark.parametrize("way", SAVED_AS)
def test_gives_the_same_profile_however_it_is_saved(profile, way):
    _, shape, columns, quality = profile(SAVED_AS[way]).split("### ")
    assert "- Rows: 4\n- Columns: 4\n" in shape
    assert table(columns) == COLUMNS
    assert "- Missing values: 2 of 16\n- Duplicate rows: 1 (" in quality
    assert "than the header: 0\n" in quality


def test_quality_names_lines(profile):
    output = profile('a,b\n1,"x\ny"\n\n2\nN/A,z\nsoon,z\n4,z,extra\n2,\n', "quality")
    assert "- Missing values: 3 of 12\n- Duplicate rows: 1 (line 9)\n" in output
    assert "than the header: 2 (lines 5, 8)" in output
    assert table(output) == [["a", "0", "1", "1 (first on line 7: soon)"], ["b", "2", "0", "0"]]


def test_types_and_ranges(profile):
    cases = [
        (["9,5", "1.234,5", "-3"], "number", "-3 to 1.234,5"),
        (["$1,200.00", "($5.00)", "$90"], "number", "($5.00) to $1,200.00"),
        (["9007199254740992", "9007199254740993", "1e3"], "number", "1e3 to 9007199254740993"),
        (["01234", "00501", "10115"], "text", ""),
        (["31.01.2025", "01.02.2025", "05.12.2024"], "date", "05.12.2024 to 01.02.2025"),
        (["1/31/25 1:00 PM", "1/31/25 9:00 AM", ""], "date", "1/31/25 9:00 AM to 1/31/25 1:00 PM"),
        (["2 Jan 2025", "April 1, 2025", "9-Dec-2024"], "date", "9-Dec-2024 to April 1, 2025"),
        (["Yes", "NO", "yes"], "boolean", ""),
        (["1", "2", "many"], "mostly number", "1 to 2"),
        (["", "NA", ""], "empty", ""),
    ]
    rows = zip(*(["name", *values] for values, _, _ in cases), strict=True)
    output = profile("\n".join(map(";".join, rows)), "columns")
    assert [row[1:3] for row in table(output)] == [[kind, extent] for _, kind, extent in cases]


def test_what_could_be_read_in_two_ways_is_not_guessed(profile):
    content = "day;sum\n01/02/2025;1,234\n02/01/2025;5\n"
    output = profile(content, "columns")
    assert [row[2] for row in table(output)] == ["ambiguous", "ambiguous"]
    assert "--dates dmy" in output
    assert "--decimal comma" in output
    output = profile(content, "columns", "--dates", "dmy", "--decimal", "comma")
    assert [row[2] for row in table(output)] == ["02/01/2025 to 01/02/2025", "1,234 to 5"]


def test_doubtful_rows_are_remarked_on(profile):
    assert "--no-header" in profile("1,2\n3,4\n", "shape")
    assert "- Rows: 2\n" in profile("1,2\n3,4\n", "shape", "--no-header")
    assert "looks like a total" in profile("a,b\nx,1\nTotal,1\n", "shape")


def test_a_count_that_was_cut_short_says_so(profile):
    content = ",".join(f"c{n}" for n in range(2000)) + "".join(f"\n{n}" + "," * 1999 for n in range(501))
    assert "| c0 | number | 0 to 500 | at least 500 |" in profile(content, "columns")


@pytest.mark.parametrize("seed", range(12))
def test_any_text_comes_through_any_delimiter_as_text(profile, seed):
    rng = random.Random(seed)
    pieces = [*",;|\"'\n\t\\*_`&~", "<b>", "[a](b)", "&amp;", "word", "보고서"]
    width = rng.randint(2, 5)
    rows = [[f"x{''.join(rng.choices(pieces, k=4))}x" for _ in range(width)] for _ in range(5)]
    writer = csv.writer(content := io.StringIO(), delimiter=",;\t|"[seed % 4])
    writer.writerows([[f"c{n}" for n in range(width)], *rows])
    shown = table(profile(content.getvalue(), "shape"))
    assert shown == [[" ".join(cell.split()) for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n\n", "no rows"),
        (ORDERS.encode("cp1252"), "--encoding cp1252"),
        (b"PK\x03\x04\0\0", "Save the table as CSV"),
        ('a,b\n1,2\n3,"open\n4,5\n', "line 3 has a quote that is not closed"),
        ("a\n" + "x" * 1_000_001, "Line 2 is over the limit"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_gets_one_line_on_why(profile, content, cause):
    [message] = profile(content, status=1).splitlines()
    assert cause in message


def test_another_encoding_can_be_named(profile):
    assert table(profile(ORDERS.encode("utf-16"), "columns", "--encoding", "utf-16")) == COLUMNS
