import html
import os
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.files.access import matching
from core.files.runs import made_by
from core.files.text import MAX_TEXT
from tests.files.disk import at, fill, leave_traps
from tests.web.fixtures import web_client


def listed(response):
    return [entry.name for entry, _ in response.context["rows"]]


def previewed(web, folder, name, content):
    fill(folder, {name: content})
    return web.get(at("/files/", name)).context["preview"]


def test_a_folder_of_20000_files_is_paged(web, api, folder):
    web.get("/files/")
    with CaptureQueriesContext(connection) as when_empty:
        web.get("/files/")
    expected = len(when_empty)
    first = fill(folder, {"scan 1": ""}) / "scan 1"
    for number in range(2, 20_001):
        os.link(first, folder / f"scan {number}")

    with CaptureQueriesContext(connection) as when_full:
        last = web.get("/files/?page=200")

    assert len(when_full) <= expected + 1  # the platform's health is read now and then
    assert listed(last) == [f"scan {number}" for number in range(19_901, 20_001)]
    assert "19,901–20,000 of 20,000" in last.text
    assert listed(web.get("/files/?search=scan+19999")) == ["scan 19999"]
    answer = api.get("/api/files/?page=2").json()
    assert (answer["count"], len(answer["results"]), answer["results"][0]["name"]) == (20_000, 50, "scan 51")


def test_the_next_page_is_reached_in_a_folder_whose_name_is_not_utf8(web, folder):
    name = os.fsdecode(b"caf\xe9")
    fill(folder / name, {f"ü{number}": "" for number in range(101)})

    link = re.search(r'rel="next" href="([^"]+)"', web.get(at("/files/", name, search="Ü")).text)[1]

    assert listed(web.get(f"/files/{html.unescape(link)}")) == ["ü100"]


def test_no_page_follows_a_link_or_opens_a_pipe(web, folder, tmp_path):
    leave_traps(folder, tmp_path / "outside")

    for name in ("link.txt", "pipe.txt", "door"):
        assert "No preview" in web.get(at("/files/", name)).text
        for url in ("/files/edit/", "/files/download/"):
            assert web.get(at(url, name)).status_code == 400
        assert web.post(at("/files/save/", name), {"text": "over"}).status_code == 400
    assert web.get(at("/files/", "door/secret.txt")).status_code == 404


@pytest.mark.parametrize(
    "content",
    [
        'item,price\ntea,"1,5"\n',
        '\ufeffitem,price\r\ntea,"1,5"\r\n\r\n',
        "item;price\ntea;1,5",
        "sep=;\r\nitem;price\r\ntea;1,5\r\n",
        "item\tprice\rtea\t1,5\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(web, folder, content):
    assert previewed(web, folder, "a.CSV", content).rows == [["item", "price"], ["tea", "1,5"]]


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "a,b\n" * 600, "first 500 rows"),
        ("a.csv", "a," * 150, "first 100 of 151 columns"),
        ("a.txt", "a" + "é" * MAX_TEXT, "first 1 MB"),
        ("a.txt", "café".encode("cp1252"), "not UTF-8"),
        ("a.txt", "tea".encode("utf-16"), "not UTF-8"),
    ],
    ids=["long", "wide", "large", "cp1252", "utf-16"],
)
def test_a_preview_says_what_it_leaves_out(web, folder, name, content, note):
    [said] = previewed(web, folder, name, content).notes

    assert note in said


@pytest.mark.parametrize("name", ["a.csv", "a.md", "a.html", "a.pdf"])
def test_markup_in_a_file_stays_text(web, folder, name):
    fill(folder, {name: "<blink>head</blink>\n</textarea><blink>cell</blink>"})

    for url in ("/files/", "/files/edit/"):
        shown = web.get(at(url, name)).text
        assert "<blink>" not in shown
        assert shown.count("&lt;blink&gt;") == 2


def test_a_documents_relative_links_lead_to_the_files_beside_it(web, folder):
    fill(folder, {"a/b/read.md": "[x](../50%25.csv) ![y](<my chart.png>) [z](https://example.com/z)"})

    formatted = web.get(at("/files/", "a/b/read.md")).context["formatted"]

    wanted = ["/files/?path=a/50%25.csv", "/files/?path=a/b/my%20chart.png", "https://example.com/z"]
    assert re.findall(r'href="([^"]+)"', formatted) == wanted


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.js", "a.png"])
def test_a_download_is_never_a_page_or_a_script_of_the_site(web, folder, name):
    fill(folder, {name: "<script></script>"})

    response = web.get(at("/files/download/", name))

    assert response["Content-Type"].startswith(("application/octet-stream", "image/"))
    assert response["Content-Disposition"].startswith("attachment")
    assert response["Content-Security-Policy"].startswith("sandbox;")
    assert response["X-Content-Type-Options"] == "nosniff"
    assert web.get(at("/files/pdf/", name)).status_code == 400


def test_the_run_pages_summary_leads_to_each_file(web, other, run, made):
    shared, report = made_by(run, 10)

    assert (shared.path, report.path) == ("shared/count", "@generalist-1/out/report.md")
    assert "<h1>Done</h1>" in web.get(report.url).text
    assert web.get(shared.download_url).getvalue() == b"3\n"
    assert [web_client(other).get(url).status_code for url in (report.url, report.download_url)] == [404, 404]


def test_a_path_is_completed_in_any_case_and_never_out_of_the_folder(owner, folder, tmp_path):
    leave_traps(fill(folder, {"Reports/Übersicht.csv": "", "Reports/.draft": ""}), tmp_path / "outside")

    assert matching(owner.pk, "rep", 10) == ["Reports/"]
    assert (
        matching(owner.pk, "Reports/", 10) == matching(owner.pk, "Reports/ü", 10) == ["Reports/Übersicht.csv"]
    )
    assert matching(owner.pk, "door/", 10) == matching(owner.pk, "../", 10) == []
