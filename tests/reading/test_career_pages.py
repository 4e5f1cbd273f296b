"""Each file in career_pages/ opens with a comment that holds what should be found on it."""

import json
import random
import re
from pathlib import Path

import pytest

from agent_tools.reading import calling
from agent_tools.reading.jobs import postings, report

SITE = "https://firm.example"
PAGES = sorted(Path(__file__).with_name("career_pages").glob("*.html"))


def told(body, url=f"{SITE}/careers/", content_type="text/html"):
    return report.read(url, content_type, body).partition(f"\n\n{report.PAGE_FOLLOWS}")[0]


def gist(text):
    text = re.sub(r"^(?:\d+ jobs? on .*|(No openings|Could not find a list).*)", r"\1", text)
    return [
        re.sub(r"^\d+\. |, which can err.*", "", line) for line in text.replace(SITE, "").splitlines() if line
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_career_page_gives_its_jobs_and_nothing_else(page):
    expected, _, html = page.read_text().removeprefix("<!--\n").partition("-->\n")
    assert gist(told(html.encode())) == expected.splitlines()
    assert gist(told(html.replace("\n", "\r\n").encode("utf-8-sig"))) == expected.splitlines()


def test_no_openings_is_quoted_and_an_app_is_named_as_the_cause():
    assert told(b"<p>We aren't hiring right now.</p>").endswith('says "We aren\'t hiring right now."')
    app = told(b"<div id='root'></div><script src='a.js'></script>", "https://jobs.ashbyhq.com/firm")
    assert "does not mean that there are none. The page is empty without JavaScript." in app
    assert app.endswith("May have the list: https://api.ashbyhq.com/posting-api/job-board/firm")


def page_text(html):
    return report.read(SITE, "text/html", html.encode()).partition(report.PAGE_FOLLOWS)[2].strip()


@pytest.mark.parametrize(
    "found", ["", "<h2><a href='/jobs/1'>Bäcker (m/w/d)</a></h2>", "<p>No openings.</p>"]
)
def test_what_structure_may_miss_is_in_the_pages_own_text(found):
    missed = "<p>Ask <a href='/x7'><span>Wrangler</span><span>Oslo</span></a></p>"
    text = page_text(f"<body><nav><a href='/'>Home</a></nav>{found}<aside>{missed}</aside>Welcome")
    assert text.index("Welcome") < text.index("[Home]") < text.index(f"[Wrangler Oslo]({SITE}/x7)")


def test_stated_postings_come_without_the_page():
    posting = '<script type="application/ld+json">{"@type": "JobPosting", "title": "Diver"}</script>'
    assert page_text(f"<html>{posting}<body><p>Welcome</p>") == ""


def test_a_long_page_gives_up_its_prose_and_menus_before_its_links():
    menu = "".join(f"<a href='/shop/{n}'>Shop</a> " for n in range(900))
    prose = f"<p>{'We are a family. ' * 200}</p>" * 10
    text = page_text(f"<body><nav>{menu}</nav>{prose}<a href='/x7'>Wrangler</a>")
    assert f"[Wrangler]({SITE}/x7)" in text
    assert text.endswith(f")\n{report.CUT}") and len(text) < report.MOST_TEXT + 100


def test_a_list_whose_items_are_never_closed_is_read():
    body = f"<html><body>{'<div>' * 500}<a href='/x7'>Wrangler</a>".encode()
    assert f"[Wrangler]({SITE}/x7)" in calling.parse("jobs.report", SITE, "text/html", body)


def test_a_feed_is_given_as_it_is():
    assert told(b'{"jobs": []}', content_type="application/json").endswith('its text.\n\n{"jobs": []}')


def test_valid_json_is_never_mended():
    chance = random.Random(1)
    bits = ['"', "\\", "//", "/*", "*/", ",}", ", ]", "<![CDATA[", "&quot;", "ü", "\n", '": "', "\\u12", "a"]
    for _ in range(500):
        value = {"".join(chance.choices(bits, k=3)): ["".join(chance.choices(bits, k=6)), {"n": 1}]}
        assert postings.loose_json(json.dumps(value, ensure_ascii=chance.random() < 0.5)) == [value]


def test_a_posting_may_have_any_value_in_any_field():
    chance = random.Random(2)
    keys = """@id @type name url item address value minValue jobLocation baseSalary hiringOrganization
    employmentType datePosted mainEntityOfPage addressLocality jobLocationType"""

    def anything(depth):
        if depth and chance.random() < 0.7:
            inner = {key: anything(depth - 1) for key in chance.sample(keys.split(), 5)}
            return chance.choice([inner, list(inner.values())])
        return chance.choice([None, True, 0, 1.5, "", "x", "ListItem", "http://[", [], {}])

    for _ in range(150):
        posting = {key: anything(2) for key in keys.split()} | {"@type": "JobPosting", "title": "Diver"}
        page = f"<html><script type='application/ld+json'>{json.dumps(posting)}</script>"
        assert "\n1. Diver" in told(page.encode())


def test_a_page_with_a_part_torn_out_still_gets_an_answer():
    chance = random.Random(3)
    for page in PAGES * 5:
        body = page.read_bytes().partition(b"-->\n")[2]
        start, end = sorted(chance.sample(range(20, len(body)), 2))
        assert re.match(r"\d+ jobs? on|No openings|Could not find", told(body[:start] + body[end:]))
