import csv
import os
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from openpyxl import Workbook

from tests.catalog.definitions import skill_text, write

PLAIN = "Day,Postcode,City,Net price (€)\n2025-01-15,01067,Köln,1234.5\n2025-02-03,50667,NA,-9.99\n"
ROWS = [["2025-01-15", "01067", "Köln", "1234.5"], ["2025-02-03", "50667", "NA", "-9.99"]]
SAVED_AS = {
    "plain": PLAIN,
    "german": "\ufeffDay;Postcode;City;Net price (€)\r\n15.01.2025;01067;Köln;1.234,50 €\r\n"
    "03.02.2025;50667;NA;-9,99 €\r\n;;;\r\n",
    "american": 'Day,Postcode,City,Net price\n1/15/25,01067,Köln,"$1,234.50"\n2/3/25,50667,NA,($9.99)\n',
    "title and total": f"Sales,,,\n\n{PLAIN}Total,,,1224.51\n",
    "named months": PLAIN.replace("2025-01-15", '"January 15, 2025"').replace("2025-02-03", "3 Feb 2025"),
    "full width": PLAIN.replace("1234.5", "１２３４．５"),
    "two kinds of date": PLAIN.replace("2025-01-15", "15/01/2025"),
}


def rows_of(printed):
    return [line[2:-2].split(" | ") for line in printed.splitlines() if line.startswith("|")][2:]


@pytest.fixture
def ask(query, tmp_path):
    def run(content, sql, *more, status=0):
        write(tmp_path / "t.csv", content)
        return query("t.csv", "--sql", sql, *more, status=status)

    return run


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_table_is_the_same_however_it_was_saved(ask, saved_as):
    assert rows_of(ask(SAVED_AS[saved_as], "SELECT day, postcode, city, net_price FROM t")) == ROWS


def test_each_sheet_is_a_table_that_joins_a_csv_file(query, tmp_path):
    book = Workbook()
    book.active.title = "Q1 sales"
    for row in (
        [],
        [None, "Sales"],
        [None, "Day", "Postcode", "Kilos", "Typed", "Took"],
        [None, date(2025, 1, 15), "01067", 1.234, "1,5", timedelta(hours=26)],
        [None, datetime(2025, 2, 3), 50667, 2.345, 2.25, timedelta(minutes=5)],
        [None, "Summe", None, 3.579],
    ):
        book.active.append(row)
    book.create_sheet("Empty")
    book.create_sheet("Notes").append(["Order"])
    book.save(tmp_path / "2025 Büro.xlsx")
    write(tmp_path / "places.csv", PLAIN)

    sql = """SELECT s.rowid, s.day, city, kilos, typed, took
        FROM _2025_büro_q1_sales s JOIN places USING (postcode)"""
    printed = query("2025 Büro.xlsx", "places.csv", "--sql", sql)
    assert rows_of(printed) == [
        ["4", "2025-01-15", "Köln", "1.234", "1.5", "26:00:00"],
        ["5", "2025-02-03", "NA", "2.345", "2.25", "0:05:00"],
    ]
    assert "Line 6 looks like a total, and was left out" in printed
    assert rows_of(query("2025 Büro.xlsx", "--sheet", "Notes")) == [['"order"', "text", "Order", "0", ""]]
    assert "The sheets are: Q1 sales, Empty, Notes" in query("2025 Büro.xlsx", "--sheet", "Q", status=1)


def test_what_has_two_readings_stops_only_the_query_that_needs_it(ask):
    table = "day;amount;n\n01/02/2025;1.234;1\n03/04/2025;2.000;2\n"
    assert rows_of(ask(table, "SELECT sum(n) FROM t")) == [["3"]]
    assert "1.234 can be read in two ways. Pass --decimal" in ask(
        table, "SELECT sum(amount) FROM t", status=1
    )
    assert "--dates dmy" in ask(table, "SELECT count(*) FROM t a JOIN t b USING (day)", status=1)
    sql = "SELECT min(day), sum(amount) FROM t"
    assert rows_of(ask(table, sql, "--decimal", "comma", "--dates", "dmy")) == [["2025-02-01", "3234"]]
    assert rows_of(ask(table, sql, "--decimal", "point", "--text", "day")) == [["01/02/2025", "3.234"]]
    assert "1.234 was read as 1234" in ask("amount;rate\n1.234;0,5\n", "SELECT amount FROM t")


def test_faults_are_named_with_the_result_and_nothing_is_lost(ask, query):
    table = "id,n,cost\na,1,$1\na,1,$1\nb,two,€2\nSubtotal,,\nc,4,n/a\nd,N/A\n"
    printed = ask(table, "SELECT avg(n), median(n), round(stdev(n), 3), sum(cost) FROM t")
    assert rows_of(printed) == [["2", "1", "1.732", "4"]]
    for note in ("repeat another", "so NULL: 1 (line 4)", "totals, and are in the table: 1 (line 5)"):
        assert note in printed
    assert "misplaced: 1 (line 7)" in printed and "units differ ($ €)" in printed
    assert rows_of(ask(table, "SELECT n_raw FROM t WHERE rowid = 4")) == [["two"]]
    assert rows_of(query("t.csv"))[1] == ["n", "number", "n", "2", "1 · two · 4"]


def test_codes_keep_their_digits_and_numbers_divide(ask):
    table = "card,phone,n,at\n12345678901234567891,+4930123456,7,2025-01-01T00:30+01:00\n"
    assert rows_of(ask(table, "SELECT card, phone, n / 2, at FROM t")) == [
        ["12345678901234567891", "+4930123456", "3.5", "2024-12-31 23:30:00"]
    ]


def test_a_misspelt_name_in_quotes_is_no_sum_of_zero(ask):
    assert "t(day, postcode, city, net_price)" in ask(PLAIN, 'SELECT sum("Net price") FROM t', status=1)
    assert rows_of(ask(PLAIN, """SELECT max("net_price"), 'a "b"' FROM t""")) == [["1234.5", 'a "b"']]


def test_the_whole_result_is_saved_and_text_stays_text(ask, tmp_path):
    table = "name,n\n" + "=1+1|<b>,-2\n" * 60
    printed = ask(table, "SELECT * FROM t", "--csv", "out.csv")
    assert "first 50 of 60 rows" in printed and r"=1+1\|\<b\>" in printed
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["name", "n"], *[["'=1+1|<b>", "-2"]] * 60]
    assert "overwrite" in ask(table, "SELECT 1", "--csv", "./t.csv", status=2)


def test_a_file_that_cannot_be_used_is_told_why(query, tmp_path):
    write(tmp_path / "old.csv", PLAIN.encode("cp1252"))
    write(tmp_path / "fake.xlsx", PLAIN)
    os.truncate(write(tmp_path / "big.csv", ""), 101 * 2**20)
    os.mkfifo(tmp_path / "pipe.csv")
    causes = {
        "old.csv": "--encoding cp1252",
        "fake.xlsx": "as a workbook",
        "big.csv": "limit of 100 MB",
        "pipe.csv": "not a regular file",
        "gone.csv": "No such file",
    }
    for name, cause in causes.items():
        assert cause in query(name, status=1)
    assert rows_of(query("old.csv", "--encoding", "cp1252", "--sql", "SELECT * FROM old")) == ROWS
    assert "takes one file" in query("old.csv", "big.csv", "--encoding", "cp1252", status=2)


def test_a_csv_profile_without_its_scripts_is_named(home, request):
    write(home / "skills/csv-profile/SKILL.md", skill_text(name="csv-profile"))
    assert "reset it under Skills" in request.getfixturevalue("query")("t.csv", status=1)


@pytest.mark.parametrize(("group", "mark"), [("", "."), (",", "."), (".", ","), ("\u202f", ","), ("'", ".")])
def test_random_amounts_add_up_in_any_style(ask, group, mark):
    chance = random.Random(group + mark)
    amounts = [Decimal(chance.randint(-(10 ** chance.randint(1, 9)), 10**8)) / 100 for _ in range(2500)]
    style = str.maketrans({",": group, ".": mark})
    table = "id;amount\n" + "".join(f"{n};{f'{a:,.2f}'.translate(style)}\n" for n, a in enumerate(amounts))
    [found] = rows_of(ask(table, "SELECT round(sum(amount), 2), min(amount), count(amount) FROM t"))
    assert list(map(Decimal, found)) == [sum(amounts), min(amounts), 2500]
