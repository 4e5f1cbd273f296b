import pytest

from core.egress import scrapingbee
from core.egress.errors import Blocked
from core.lib.errors import Refused
from tests.egress.sites import Site, answer, redirect

KEY = "BEE0123456789KEY"


@pytest.fixture
def bee(settings, names):
    with Site() as site:
        settings.SCRAPINGBEE_BASE_URL, settings.SCRAPINGBEE_API_KEY = site.url, KEY
        yield site


def test_a_public_page_comes_through_it(bee, public):
    bee.pages["/api/v1/"] = answer(
        "<p>größe</p>".encode(),
        Content_Type="text/html; charset=utf-8",
        Spb_content_type="text/html; charset=iso-8859-1",
        Spb_resolved_url=f"{public.url}/moved",
    )
    page = scrapingbee.fetch(f"{public.url}/ü?a=1&b=2")
    assert (page.url, page.content_type) == (f"{public.url}/moved", "text/html; charset=utf-8")
    assert page.body.decode() == "<p>größe</p>"
    assert bee.requests[0].query == {"url": f"{public.url}/%C3%BC?a=1&b=2", "render_js": "true"}
    assert bee.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert public.connections == 0


def test_a_pdf_is_not_rendered(bee):
    bee.pages["/api/v1/"] = answer(b"%PDF", Content_Type="text/html", Spb_content_type="application/pdf")
    assert scrapingbee.fetch("unknown-here.test/a.PDF?v=2").content_type == "application/pdf"
    assert bee.requests[0].query["render_js"] == "false"


def test_it_never_hears_of_a_private_host(bee, private, settings):
    private.pages["/"] = answer(b"inside")
    with pytest.raises(Blocked):
        scrapingbee.fetch(private.url)
    settings.PRIVATE_HOSTS = ["127.0.0.0/24", "*.lan"]
    assert scrapingbee.fetch(private.url).body == b"inside"
    with pytest.raises(Refused, match="was not found"):
        scrapingbee.fetch("http://wiki.lan")
    assert bee.connections == 0


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (answer({"message": f"Invalid api key: {KEY}"}, 401), "Check SCRAPINGBEE_API_KEY"),
        (answer({"reason": "x" * 280 + KEY}, 500), "ScrapingBee answered HTTP 500"),
        (answer(status=404), "public.test/ answered HTTP 404"),
        (redirect(f"/elsewhere?{KEY}"), "ScrapingBee answered HTTP 302"),
        (answer(KEY.encode(), Spb_resolved_url=KEY, Content_Type=KEY), '"body": "W2tleV0="'),
    ],
)
def test_its_key_comes_back_in_nothing(bee, sandbox, caplog, page, said):
    caplog.set_level("DEBUG")
    bee.pages["/api/v1/"] = page
    sandbox.grant(tools=["web_scrape"])
    text = sandbox.call("fetch", url="http://public.test/").text
    assert said in text
    assert KEY[:6] not in text + caplog.text
    assert len(bee.requests) == 1


def test_a_key_that_was_pasted_badly_is_not_repeated(bee, settings):
    settings.SCRAPINGBEE_API_KEY = f"{KEY}\n{KEY}"
    with pytest.raises(
        Refused, match=r"^SCRAPINGBEE_API_KEY has characters that no key has\. Copy it again\.$"
    ):
        scrapingbee.fetch("public.test")
