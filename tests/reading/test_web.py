import pytest

from agent_tools.reading import Unreadable, web
from tests.reading import samples

URL = "https://site.example/town/bridges"
MENU = "<nav><a href='/'>Home</a><a href='/shop'>Shop</a></nav>"
PROSE = "".join(
    f"<p>Bridge number {n} was built by the masons of the town, who carried its stone down the river "
    "on barges and were paid partly in salt.</p>"
    for n in range(9)
)


def read(body, content_type="text/html", **options):
    return web.read(URL, content_type, body.encode() if isinstance(body, str) else body, **options)


def page(content, head=""):
    body = f"<body>{MENU}{content}<footer>Imprint</footer>"
    return f"<!doctype html><head><title>The\n bridges</title>{head}</head>{body}"


def test_an_article_has_its_title_links_and_tables_and_no_menus():
    table = "<table><tr><th>Name</th><th>Span</th></tr><tr><td>Old|New</td><td>40 m</td></tr></table>"
    link = "<p>The tolls are listed in <a href='../tolls (1700).html'>the old register</a> of the town.</p>"
    html = page(f"<article><h1>Bridges</h1>{PROSE}{link}{table}</article><a rel=next href='?p=2'>›</a>")
    text = read(html)
    assert text.startswith(f"Title: The bridges\nURL: {URL}\n\n# Bridges\n\nBridge number 0")
    assert "[the old register](https://site.example/tolls%20%281700%29.html)" in text
    assert "| Old\\|New | 40 m |" in text and f"]({URL}?p=2)" in text
    assert "Shop" not in text and "Imprint" not in text
    assert text.endswith("[Links left out: 2. all_links=true lists them.]")
    assert "- [Shop](https://site.example/shop)" in read(html, all_links=True)


@pytest.mark.parametrize("intro", ["", PROSE], ids=["bare", "under a long introduction"])
@pytest.mark.parametrize(
    "item",
    [
        "<li><a href='item/{0}'>Report {0}</a></li>",
        "<div class='teaser'><a href='item/{0}'><h3>Report {0}</h3><p>What the survey found.</p></a></div>",
        "<article><h2><a href='item/{0}'>Report {0}</a></h2><p>What the survey found then.</p></article>",
    ],
    ids=["list", "cards", "articles"],
)
def test_a_listing_gives_every_link(intro, item):
    items = "".join(map(item.format, range(12)))
    text = read(page(f"<main>{intro}<div>{items}</div></main>", "<base href='/all/'>"))
    assert [n for n in range(12) if f"(https://site.example/all/item/{n})" not in text] == []


def test_a_page_that_is_only_a_menu_a_frame_or_a_forward_gives_its_links():
    shell = read(page("<div id=app></div><script src=a.js></script>"))
    assert "without JavaScript" in shell and "[Shop](https://site.example/shop)" in shell
    assert "(https://site.example/town/left)" in read("<html><frameset><frame src='left'></frameset></html>")
    forward = "<html><meta http-equiv='Refresh' content='0; URL=/new'></html>"
    assert "[The page forwards here](https://site.example/new)" in read(forward)


def test_a_short_page_loses_nothing():
    html = "<title>Plans</title><p><b>Basic</b> <span>9 €</span></p><a href='javascript:buy()'>Buy</a>"
    assert read(html) == f"Title: Plans\nURL: {URL}\n\n**Basic** 9 €\n\nBuy"


def test_a_page_wrapped_in_a_form_or_with_a_stray_end_is_read():
    assert "Bridge number 8" in read(page(f"<form><div>Top</div></body></html>{PROSE}</form>"))


@pytest.mark.parametrize(
    ("encoding", "content_type", "head"),
    [
        ("utf-8", "text/html", ""),
        ("utf-8", "text/html; charset=ISO-8859-1", ""),
        ("utf-16", "text/html", ""),
        ("cp1252", 'text/html; charset="iso-8859-1"', ""),
        ("cp1252", "text/html; charset=nonsense", "<meta charset='windows-1252'>"),
        ("iso-8859-15", "", "<meta http-equiv='Content-Type' content='text/html; charset=iso-8859-15'>"),
    ],
)
def test_encodings(encoding, content_type, head):
    assert "\nGrüße à 5 €\n" in read(page("<p>Grüße à 5 €</p>", head).encode(encoding), content_type)


@pytest.mark.parametrize("content_type", ["text/html", "application/octet-stream", ""])
def test_documents_are_read_whatever_the_server_calls_them(content_type):
    assert read(samples.pdf("One", "Two"), content_type, pages="2") == f"URL: {URL}\n\n[Page 2 of 2]\nTwo"
    assert read(samples.word("Minutes"), content_type).endswith("\n\nMinutes")
    assert "| 3 |" in read(samples.saved(samples.workbook([3])), content_type)
    for text in ('{"a": "<b>"}', "a;b\n1;<2\n", "Plain *text*"):
        assert read(text, content_type) == f"URL: {URL}\n\n{text}"


def test_an_error_page_under_a_pdfs_type_is_read_as_a_page():
    assert "Sign in first" in read(page("<p>Sign in first</p>"), "application/pdf")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            "<html><div id=root></div><noscript>Turn it on</noscript><script src=a.js></script>",
            "without JavaScript",
        ),
        ("<div>Loading…</div><script src=a.js></script>", "without JavaScript"),
        ("<h1>Shop</h1><div id=app></div><script src=a.js></script>", "without JavaScript"),
        ("<html><body></body></html>", "has no text"),
        ("\n", "is empty"),
        (b"\xff\xd8\xff\xe0", "an image"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_named(body, cause):
    with pytest.raises(Unreadable, match=f"{URL}: .*{cause}"):
        read(body)


def test_markdown_that_opens_with_a_tag_is_left_as_it_is():
    readme = '<div align="center">Logo</div>\n\n```rust\nlet names: Vec<String> = all();\n```\n'
    assert read(readme, "text/plain; charset=utf-8") == f"URL: {URL}\n\n{readme}"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<table><tr><th>A<th>B<tr><form><td>1</td><td>2</td></form></table>", "| 1 | 2 |"),
        ("<table><tbody><tr><th>A<th>B</tr><form><tr><td>1<td>2</tr></form></table>", "| 1 | 2 |"),
        ("<table><td>No row</td></table>", "No row"),
        ("<table><table><tr><td>Inner</table></table>", "Inner"),
        ("<p>10<sup>6</sup> cells</p>", "10<sup>6</sup> cells"),
        (
            f"<article>{PROSE}<p>They laid 10<sup>6</sup> stones in all.</p></article>",
            "10<sup>6</sup> stones",
        ),
        ("<p><span>10</span><span>25</span></p>", "10 25"),
        ("<pre><span>a</span><span>.b</span></pre>", "a.b"),
        ("<main hidden>Wait</main><main>Open daily</main>", "Open daily"),
        ("<script></script><h1>Loading dock</h1><p>Open from 8.</p>", "Open from 8."),
    ],
    ids=lambda each: each[:30],
)
def test_nothing_is_dropped_or_run_together(content, expected):
    assert expected in read(page(content))
