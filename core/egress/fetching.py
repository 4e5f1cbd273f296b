"""Getting a URL: public addresses only, with limits on size and time."""

import re
from dataclasses import dataclass

import httpx

from core.catalog.problems import quoted
from core.egress import transport
from core.lib.errors import Refused

MAX_URL = 8000
HAS_SCHEME = re.compile(r"[a-z][a-z0-9+-]*:(?!\d+(/|$))", re.IGNORECASE)
ADVICE = {
    401: "The page needs a sign-in.",
    403: "The site turns this visitor away. Try another source.",
    404: "There is no such page. Check the URL.",
    410: "The page has been removed.",
    429: "The site wants fewer requests. Try again later.",
}


@dataclass(frozen=True)
class Page:
    url: str  # After any redirects.
    content_type: str
    body: bytes


def fetch(url: str) -> Page:
    """Raises `Refused` with the cause, unless the answer is a success.

    It needs no run and no database. Call `db.release()` first, since it may take READYROOM_FETCH_SECONDS.
    """
    first = read_url(url)
    try:
        with transport.client() as client:
            answer = client.get(first, follow_redirects=True)
    except httpx.TooManyRedirects as error:
        raise Refused(f"{shown(first)} redirects more than {transport.MAX_REDIRECTS} times.") from error
    except (httpx.RemoteProtocolError, httpx.InvalidURL, ValueError) as error:
        raise Refused(f"{shown(first)} redirects to something that is not a URL.") from error
    if not answer.is_success:
        raise failure(answer.url, answer.status_code)
    return Page(shown(answer.url), answer.headers.get("Content-Type", ""), answer.content)


def read_url(written: str) -> httpx.URL:
    """As typed into a browser: the scheme may be missing, and any letters may be in it. Raises `Refused`."""
    text = written.strip().removeprefix("<").removesuffix(">")
    if len(text) > MAX_URL:
        raise Refused(f"A URL may have at most {MAX_URL:,} characters.")
    try:
        url = httpx.URL(text if HAS_SCHEME.match(text) else f"https://{text.removeprefix('//')}")
        if url.scheme in transport.PORTS and not url.host:
            raise ValueError("It names no host.")
    except (httpx.InvalidURL, ValueError) as error:
        raise Refused(f"{quoted(written)} is not a URL. {error!s:.200}") from error
    transport.destination(url)
    return url


def shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b""))


def status_of(code: int) -> str:
    return f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()


def failure(url: httpx.URL, code: int) -> Refused:
    advice = ADVICE.get(code, "The fault is the site's. Try again later." if code >= 500 else "")
    return Refused(f"{shown(url):.300} answered {status_of(code)}. {advice}".strip())
