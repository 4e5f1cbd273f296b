import random
from collections import Counter

import pytest

from core.egress.fetching import Page
from core.lib.errors import Refused
from core.triggers import lines, pages


def text(body, content_type="text/html"):
    return pages.text_of(Page("http://localhost/", content_type, body))


@pytest.mark.parametrize(
    ("body", "content_type", "seen"),
    [
        (
            b"<p>In <b>st</b>ock<br>Now<!-- 7 --><div hidden><p>Out</div><p>End",
            "text/html",
            "In stock\nNow\nEnd",
        ),
        (b"<table><tr><td>Apples<td>3<tr><td>Pears<td>4</table>", "", "Apples 3\nPears 4"),
        (
            b"<svg><path/><text>x</text></svg><pre>a\nb</pre><style>p{}</style>c&nbsp;d",
            "text/html",
            "a\nb\nc d",
        ),
        (b"<meta charset=iso-8859-1><p>K\xe4se", "text/html", "Käse"),
        ("<p>Käse".encode("utf-16"), "text/html", "Käse"),
        pytest.param(b"<div>" * 5000 + b"Deep", "text/html", "Deep", id="deep"),
        (b'{"b":1,"a":"\\u00e4"}', "application/json", '{\n"a": "ä",\n"b": 1\n}'),
        (
            b"<rss><t><![CDATA[x]]></t></rss>",
            "application/rss+xml",
            "<rss>\n<t>\n<![CDATA[x]]>\n</t>\n</rss>",
        ),
        (b"\xef\xbb\xbfa,b\r\n1,2", "text/csv", "a,b\n1,2"),
    ],
)
def test_the_text_of_a_page(body, content_type, seen):
    assert text(body, content_type) == seen


def test_other_files_are_compared_whole():
    assert text(b"%PDF 1", "application/pdf") != text(b"%PDF 2", "application/pdf")


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"<script>go()</script>", "JavaScript"), (b"", "no text"), (bytes(lines.MAX_BYTES + 1), "5 MB")],
    ids=["script", "empty", "large"],
)
def test_a_page_that_cannot_be_watched_says_why(body, cause):
    with pytest.raises(Refused, match=cause):
        text(body)


def test_phrases_choose_lines():
    sieve = lines.Sieve("PRICE\nin  stock", "as of *:*")
    assert sieve.sift("Price 3 \r\nAbout\nIn stock\0\nPrices as of 9:30\n") == "Price 3\nIn stock\ufffd"
    with pytest.raises(Refused, match="100,000 lines"):
        sieve.sift("a\n" * (lines.MAX_LINES + 1))


@pytest.mark.parametrize("size", [0, 3, 40, 2000])
def test_a_difference_leads_from_the_old_lines_to_the_new(size):
    dice = random.Random(size)
    words = ["--- a", "+++ b", "@@", "-", *map(str, range(size))]
    for _ in range(20):
        old = dice.choices(words, k=size)
        new = [line for line in old if dice.random() > 0.05]
        for _ in range(dice.randint(1, 3)):
            new.insert(dice.randint(0, len(new)), dice.choice(words))
        found = lines.difference("\n".join(old), "\n".join(new)).text.split("\n")
        came, went = (Counter(line[1:] for line in found if line[0] == mark) for mark in "+-")
        assert Counter(old) + came == Counter(new) + went
