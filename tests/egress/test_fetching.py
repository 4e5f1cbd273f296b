import base64
import gzip
import threading
import time
import tracemalloc

import httpx
import pytest

from core.egress import transport
from core.egress.errors import Blocked
from core.egress.fetching import fetch
from core.lib.errors import Refused
from tests.egress.conftest import PUBLIC
from tests.egress.sites import Site, answer, certificate_for, redirect

MB = 2**20


def test_a_page_comes_with_its_type_and_last_url_and_cookies_follow_redirects(public):
    public.pages["/a"] = redirect("/b?x=1", Set_Cookie="seen=yes")
    public.pages["/b"] = answer(
        gzip.compress(b"\xfcber"), Content_Encoding="gzip", Content_Type="text/x; a=b"
    )
    page = fetch(f" {public.url}/a\n")
    assert (page.url, page.content_type, page.body) == (f"{public.url}/b?x=1", "text/x; a=b", b"\xfcber")
    assert public.requests[1].headers["Cookie"] == "seen=yes"
    assert public.requests[1].headers.get_all("Host") == [f"public.test:{public.port}"]


def test_a_cookie_with_other_letters_does_not_stop_a_redirect(public):
    public.pages["/"] = redirect("/b", Set_Cookie="city=Köln".encode().decode("latin-1"))
    public.pages["/b"] = answer(b"found")
    assert fetch(public.url).body == b"found"


def test_any_letters_may_be_in_a_url_or_a_redirect(public, names):
    names["xn--bcher-kva.test"] = [PUBLIC]
    public.pages["/%C3%BCber%20uns"] = redirect("/보고서%20x")
    public.otherwise = answer(b"found")
    assert fetch(f"http://Bücher.test:{public.port}/über uns?q=größe&r=50%25#top").body == b"found"
    assert [each.target for each in public.requests] == [
        "/%C3%BCber%20uns?q=gr%C3%B6%C3%9Fe&r=50%25",
        "/%EB%B3%B4%EA%B3%A0%EC%84%9C%20x",
    ]


def test_a_private_host_is_never_dialled_until_it_is_allowed(public, private, settings):
    private.pages["/"] = answer(b"inside")
    public.pages["/"] = redirect(private.url)
    for url in (private.url, f"http://127.0.0.1:{private.port}", public.url):
        with pytest.raises(Blocked, match=f":{private.port} to READYROOM_PRIVATE_HOSTS"):
            fetch(url)
    settings.PRIVATE_HOSTS = [f"localhost:{public.port}", "http://localhost/"]
    with pytest.raises(Blocked, match="is ignored: Write only the host, 'localhost'"):
        fetch(private.url)
    assert private.connections == 0
    settings.PRIVATE_HOSTS = [f"localhost:{private.port}"]
    assert fetch(public.url).body == b"inside"


def test_the_address_that_was_checked_is_the_one_dialled(public, names):
    public.pages["/"] = answer(b"outside")
    answers = iter([["127.0.0.1", PUBLIC], ["127.0.0.1"]])
    names["public.test"] = lambda: next(answers)
    with Site(port=public.port) as twin:
        assert fetch(public.url).body == b"outside"
    assert (names.asked, twin.connections) == (["public.test"], 0)


def test_a_password_in_a_url_is_sent_to_that_host_only(public, private, settings):
    settings.PRIVATE_HOSTS = ["localhost"]
    public.pages["/"] = redirect(private.url)
    private.pages["/"] = answer()
    fetch(public.url.replace("//", "//pat:word@"))
    assert public.requests[0].headers["Authorization"] == f"Basic {base64.b64encode(b'pat:word').decode()}"
    assert "Authorization" not in private.requests[0].headers


def test_size_counts_after_decompression(public, settings):
    settings.FETCH_MB = 1
    public.pages["/fits"] = answer(gzip.compress(bytes(MB)), Content_Encoding="gzip")
    public.pages["/over"] = answer(gzip.compress(bytes(MB + 1)), Content_Encoding="gzip")
    public.pages["/far-over"] = answer(gzip.compress(bytes(40 * MB), 1), Content_Encoding="gzip")
    public.pages["/announced"] = answer(Content_Length=MB + 1)
    assert len(fetch(f"{public.url}/fits").body) == MB
    tracemalloc.start()
    try:
        for path in ("over", "far-over", "announced"):
            with pytest.raises(Blocked, match=r"larger than 1 MB.*READYROOM_FETCH_MB"):
                fetch(f"{public.url}/{path}")
        assert tracemalloc.get_traced_memory()[1] < 20 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_dripping_server_is_cut_off(public, settings, start):
    def drip(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(b"a")
            time.sleep(0.02)

    settings.FETCH_SECONDS = 0.4
    public.pages["/"] = drip
    with pytest.raises(Blocked, match="READYROOM_FETCH_SECONDS"):
        fetch(public.url)


def test_a_lookup_that_hangs_is_given_up(names, settings):
    over = threading.Event()
    settings.FETCH_SECONDS = 0.05
    names["slow.test"] = lambda: over.wait() and []
    with pytest.raises(Refused, match=r"slow\.test took too long"):
        fetch("slow.test")
    over.set()


def hang_up_after(sent):
    def send(handler):
        handler.wfile.write(sent)
        handler.close_connection = True

    return send


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (answer(status=404), "answered HTTP 404 Not Found. There is no such page"),
        (answer(status=403), "HTTP 403 Forbidden. The site turns"),
        (answer(status=503), "HTTP 503 Service Unavailable. The fault is the site's"),
        (answer(status=302), "answered HTTP 302 Found"),
        (redirect("/"), "redirects more than 10 times"),
        (redirect("ftp://public.test/"), "Only http and https"),
        (redirect("http://public.test:x/"), "redirects to something that is not a URL"),
        (answer(b"plain", Content_Encoding="gzip"), "compressed data that is damaged"),
        (hang_up_after(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"), "broke off"),
        (hang_up_after(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"), "broke off"),
        (hang_up_after(b"220 ready\r\n"), "does not speak HTTP"),
    ],
)
def test_a_failure_says_its_cause(public, served, cause):
    public.pages["/"] = served
    with pytest.raises(Refused, match=cause):
        fetch(public.url)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "is not a URL"),
        ("http://", "names no host"),
        ("file:///notes.txt", "Only http and https"),
        ("mailto:pat@public.test", "Only http and https"),
        ("what is the weather", "is not a host's name"),
        ("http://public.test:99999/", "port must be"),
        ("http://public.test/a\r\nX: y", "is not a URL"),
        ("http://public.test/" + "a" * 8000, "at most 8,000"),
        ("nowhere.test/page", "nowhere.test was not found"),
    ],
)
def test_what_is_not_a_url_says_so(names, url, cause):
    with pytest.raises(Refused, match=cause):
        fetch(url)


def test_https_is_the_default_and_the_certificate_must_fit_the_name(names, tmp_path, monkeypatch):
    certificate = certificate_for(tmp_path, "public.test")
    names["other.test"] = [PUBLIC]
    with Site(PUBLIC, certificate) as site:
        site.pages["/"] = answer(b"secure")
        with pytest.raises(Refused, match="is not trusted: self-signed"):
            fetch(f"public.test:{site.port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setattr(transport, "tls", httpx.create_ssl_context)
        assert fetch(f"public.test:{site.port}").body == b"secure"
        with pytest.raises(Refused, match="Hostname mismatch"):
            fetch(f"other.test:{site.port}")


def test_the_route_is_for_agents_that_are_granted_a_scraping_tool(sandbox, public):
    public.pages["/"] = answer(b"\0\xff", Content_Type="application/pdf")
    sandbox.grant(tools=["bash", "web_search"])
    assert sandbox.call("fetch", url=public.url).status_code == 422
    assert public.connections == 0
    for grant in ("web_scrape", "career_scrape"):
        sandbox.grant(tools=[grant])
        expected = {"url": public.url, "content_type": "application/pdf", "body": "AP8="}
        assert sandbox.call("fetch", url=public.url).json() == expected
    assert [sandbox.call("fetch", url=url).status_code for url in (None, 5, "\0\ud800")] == [422] * 3
