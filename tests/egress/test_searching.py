import os
from contextlib import suppress
from functools import partial

import ddgs
import pytest
from ddgs.ddgs import DDGS
from ddgs.http_client import HttpClient

from core.egress import searching, services
from core.launcher import environment
from core.lib.errors import Refused
from tests.egress.sites import Handler, Site, answer, certificate_for

KEY = "KEY0123456789"
URL = "https://harbour.test/tides"
SEARXNG, BRAVE, BEE = "/search", "/res/v1/web/search", "/api/v1/google"
ANSWERS = {
    SEARXNG: {"results": [{"url": URL, "title": "Ebb & flow", "content": "At\n noon."}], "answers": []},
    BRAVE: {"web": {"results": [{"url": URL, "title": "Ebb &amp; flow", "description": "At noon."}]}},
    BEE: {"organic_results": [{"url": URL, "title": "Ebb & flow", "description": "At noon.", "position": 1}]},
}


@pytest.fixture
def service(settings, names, monkeypatch):
    """All three, on one private host that READYROOM_PRIVATE_HOSTS does not name."""
    monkeypatch.setattr(services.when_it_has_room, "sleep", lambda _: None)
    with Site() as site:
        site.pages = {path: answer(body) for path, body in ANSWERS.items()}
        settings.SEARXNG_URL = settings.BRAVE_BASE_URL = settings.SCRAPINGBEE_BASE_URL = f"{site.url}/"
        settings.BRAVE_API_KEY = settings.SCRAPINGBEE_API_KEY = KEY
        yield site


@pytest.mark.parametrize(
    ("name", "query", "headers"),
    [
        ("searxng", {"q": "größe & #1", "format": "json"}, {"Authorization": None}),
        (
            "brave",
            {"q": "größe & #1", "count": "8", "text_decorations": "false"},
            {"X-Subscription-Token": KEY},
        ),
        ("ScrapingBee", {"search": "größe & #1"}, {"Authorization": f"Bearer {KEY}"}),
    ],
)
def test_each_service_is_asked_in_its_own_way(service, sandbox, settings, name, query, headers):
    settings.SEARCH = name
    call = partial(sandbox.call, "tool", name="web_search", args={"query": " größe\n& #1"})
    sandbox.grant(tools=["web_scrape"])
    assert call().status_code == 422
    sandbox.grant(tools=["web_search"])
    assert call().json() == {"text": f"1. Ebb & flow\n{URL}\nAt noon."}
    (asked,) = service.requests
    assert (asked.query, {each: asked.headers[each] for each in headers}) == (query, headers)


def test_the_first_that_is_set_up_is_used_and_one_that_is_named_is_never_swapped(service, settings):
    order = []
    for setting in ("SEARXNG_URL", "BRAVE_API_KEY", "SCRAPINGBEE_API_KEY"):
        order.append(searching.chosen())
        setattr(settings, setting, "")
    assert [*order, searching.chosen()] == ["searxng", "brave", "scrapingbee", "ddgs"]
    for settings.SEARCH, cause in [("brave", "BRAVE_API_KEY is not set"), ("searx", "mean 'searxng'")]:
        with pytest.raises(Refused, match=cause):
            searching.search("tides", 5)


def test_results_are_few_short_and_each_a_different_web_page(service, settings):
    settings.SEARXNG_URL = f"{service.url}/search?q=pasted"
    rows = [{"url": f"{URL}/{n // 2}", "title": None, "content": "x" * 9000} for n in range(60)]
    service.pages[SEARXNG] = answer({"results": [{"url": "magnet:?xt=1"}, {}, *rows]})
    assert searching.search("tides", 2) == [searching.Result("", f"{URL}/{n}", "x" * 500) for n in (0, 1)]
    assert [len(searching.search("tides", count)) for count in (-1, 1000)] == [1, 20]
    for query in (" ", "x" * 401):
        with pytest.raises(Refused, match="at most 400"):
            searching.search(query, 5)


@pytest.mark.parametrize(
    ("name", "page", "said"),
    [
        ("searxng", answer(status=403), "Add json to search.formats"),
        ("searxng", answer(b"<html>"), "was not search results"),
        ("searxng", answer({"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}), "a (CAPTCHA)"),
        ("searxng", answer({"results": [], "unresponsive_engines": []}), "Nothing was found"),
        ("brave", answer({"type": "search"}), "Nothing was found"),
        ("brave", answer({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), "check BRAVE_API_KEY"),
        ("brave", answer({"error": {"detail": KEY}}, 429), "HTTP 429 Too Many Requests"),
        ("scrapingbee", answer([]), "was not search results"),
    ],
)
def test_the_agent_is_told_why_there_are_no_results(service, sandbox, settings, name, page, said):
    settings.SEARCH, service.pages, service.otherwise = name, {}, page
    sandbox.grant(tools=["web_search"])
    text = sandbox.call("tool", name="web_search", args={"query": "tides"}).text
    assert said in text and KEY not in text


def test_a_busy_service_is_asked_again(service):
    turns = iter([answer(status=429), answer(status=429), service.pages[SEARXNG]])
    service.pages[SEARXNG] = lambda handler: next(turns)(handler)
    assert [each.url for each in searching.search("tides", 5)] == [URL]


class PlaysEveryHost(Handler):
    """A proxy that connects to nothing, and itself answers what comes down the tunnel."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with suppress(OSError), self.server.inner.tls.wrap_socket(self.connection, server_side=True) as line:
            Handler(line, self.client_address, self.server.inner)


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """The real ddgs, with every request that it makes ending at a server of ours."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    certificate = certificate_for(tmp_path, "localhost")
    with Site(handler=PlaysEveryHost) as proxy, Site(certificate=certificate) as proxy.inner:
        options = {"proxy": f"http://127.0.0.1:{proxy.port}", "verify": False}
        # With a host of our own first: if the proxy were passed by, ddgs would not be let loose.
        assert HttpClient(**options).get(proxy.inner.url).status_code == 404
        assert (proxy.connections, proxy.inner.connections) == (1, 0)
        monkeypatch.setattr(ddgs, "DDGS", partial(DDGS, **options))
        yield proxy.inner


def test_with_nothing_set_up_ddgs_searches(engines):
    with pytest.raises(Refused, match=r"Nothing was found, or .* set up SearXNG"):
        searching.search("tides", 5)
    page = f'<div class="body"><h2>Ebb &amp; flow</h2><a href="{URL}">At <b>noon</b>.</a></div>'
    engines.pages["/html/"] = answer(page.encode(), Content_Type="text/html")
    assert searching.search("tides", 5) == [searching.Result("Ebb & flow", URL, "At noon.")]
    assert b"q=tides" in next(each.body for each in engines.requests if each.target == "/html/")


def test_a_test_installation_gets_none_of_the_developers_services(tmp_path):
    theirs = ["SEARXNG_URL", "BRAVE_API_KEY", "BRAVE_BASE_URL", "SCRAPINGBEE_API_KEY", "READYROOM_SEARCH"]
    assert "theirs" not in environment.isolated(dict.fromkeys(theirs, "theirs"), tmp_path).values()


def test_a_service_is_trusted_and_where_it_redirects_to_is_not(service, settings):
    settings.SEARCH, settings.PRIVATE_HOSTS = "searxng", []
    with Site() as elsewhere:
        target = elsewhere.url.replace("localhost", "127.0.0.1")
        service.pages = {SEARXNG: answer(status=302, Location=target)}
        with pytest.raises(Refused, match="not a public one"):
            searching.search("tides", 5)
