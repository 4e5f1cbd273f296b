import datetime
import random
from decimal import Decimal

import pytest
from markdown_it import MarkdownIt

from agent_tools.reading import Unreadable, documents, sheets, tables
from agent_tools.reading.cell_formats import formatted
from tests.reading import samples

CELLS = [
    (3.0, "General", "3"),
    (0.1 + 0.2, "General", "0.3"),
    (0, "General", "0"),
    (0.00001, "General", "0.00001"),
    (123456789012345, "General", "123456789012345"),
    (0.256, "0%", "26%"),
    (2.675, "0.00", "2.68"),
    (1067, "00000", "01067"),
    (-1234.5, '#,##0.00 "€";[Red]-#,##0.00 "€"', "-1,234.50 €"),
    (1234.5, "[$£-809]#,##0.0#", "£1,234.5"),
    (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$1,234.50"),
    (1500000, '0.0,,"M"', "1500000"),
    (0.5, "# ?/?", "0.5"),
    (1234, "0.00E+00", "1234"),
    (True, "General", "TRUE"),
    ("007", "@", "007"),
    ("a|b\nc", "General", "a\\|b<br>c"),
    ("#DIV/0!", "General", "#DIV/0!"),
    (datetime.date(2026, 3, 1), "dd.mm.yyyy", "2026-03-01"),
    (datetime.datetime(2026, 3, 1, 14, 30), "m/d/yy h:mm", "2026-03-01 14:30"),
    (datetime.time(9, 5, 7), "h:mm:ss", "09:05:07"),
    (datetime.timedelta(hours=26, minutes=5), "[h]:mm:ss", "26:05:00"),
]


@pytest.mark.parametrize(("value", "code", "shown"), CELLS)
def test_a_cell_reads_as_it_is_shown(value, code, shown):
    book = samples.workbook()
    book.active["AB7"] = value
    book.active["AB7"].number_format = code
    assert documents.convert(samples.saved(book)).splitlines()[2] == f"| {shown} |"


def test_every_sheet_is_given_or_the_one_asked_for():
    book = samples.workbook(["Item", None, "Count"], [], ["Nails", None, 3])
    book.create_sheet("Blank")
    book.create_sheet("2026").append(["x"])
    book["2026"].sheet_state = "hidden"
    body, last = samples.saved(book), "## Sheet 3 of 3: 2026 (hidden)\n\n| x |\n| --- |"
    assert documents.convert(body) == (
        "## Sheet 1 of 3: Sheet\n\n| Item | Count |\n| --- | --- |\n| Nails | 3 |\n\n"
        f"## Sheet 2 of 3: Blank\n\n[Empty]\n\n{last}"
    )
    assert documents.convert(body, "3") == documents.convert(body, "2026") == last


def test_a_formula_gives_its_value_or_else_itself():
    body = samples.saved(samples.workbook([2, "=A1*3"]))
    assert "| 2 | =A1*3 |" in documents.convert(body) and "without its value" in documents.convert(body)
    computed = samples.edited(body, b"</f><v></v>", b"</f><v>6</v>")
    assert documents.convert(computed).endswith("| 2 | 6 |\n| --- | --- |")


def test_a_long_sheet_says_that_it_is_cut(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_CELLS", 4)
    text = documents.convert(samples.saved(samples.workbook(*[[n, "=1"] for n in range(9)])))
    assert "| 3 |" in text and "| 4 |" not in text
    assert text.endswith("[Cut: these are the first 4 of the sheet's 9 rows.]")


def test_a_cell_in_the_far_corner_is_named_as_the_cause():
    book = samples.workbook(["Near"])
    book.active["XFD1048576"] = "Far"
    with pytest.raises(Unreadable, match="stray one"):
        documents.convert(samples.saved(book))


def test_open_document():
    def cell(kind, value, text, more=""):
        name = "date-value" if kind == "date" else "value"
        stated = f'office:value-type="{kind}" office:{name}="{value}" {more}'
        return f"<table:table-cell {stated}><text:p>{text}</text:p></table:table-cell>"

    twice = 'table:number-columns-repeated="2"'
    cells = (
        cell("float", 3, 3, twice) + cell("percentage", 0.19, "19 %") + cell("date", "2026-03-01", "1.3.26")
    )
    blank = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    text = documents.convert(samples.open_sheet(f"{blank}<table:table-row>{cells}</table:table-row>"))
    assert text.splitlines()[:3] == ["## Sheet 1 of 1: Kasse", "", "| 3 | 3 | 19 % | 2026-03-01 |"]


def test_a_format_never_moves_a_number_by_more_than_its_rounding():
    chance = random.Random(1)
    for _ in range(2000):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 9), 4)
        places, percent = chance.randint(0, 3), chance.choice(["", "%"])
        code = (
            chance.choice(["0", "#,##0", "000"]) + f".{chance.choice('0#') * places}" * bool(places) + percent
        )
        shown = Decimal(formatted(number, code).replace(",", "").removesuffix("%"))
        assert abs(shown - Decimal(str(number)) * (100 if percent else 1)) <= Decimal("0.5") / 10**places


def test_no_text_breaks_a_table():
    chance, parser = random.Random(2), MarkdownIt().enable("table")
    for _ in range(300):
        rows = [["".join(chance.choices("a|\\\n\r -", k=5)) for _ in range(2)] + ["end"] for _ in range(3)]
        cells = [token.content for token in parser.parse(tables.table(rows)) if token.type == "inline"]
        assert cells[2::3] == ["end"] * 3
