"""Pages through ScrapingBee, which runs their JavaScript."""

import time
from ipaddress import ip_address

import httpx
from django.conf import settings

from core.catalog.network import Pattern
from core.egress import dialling, fetching, transport
from core.egress.addresses import is_public
from core.egress.services import Service
from core.lib.errors import Refused

THE_SITES_OWN = (404, 410)  # It passes these on, and answers 500 for any other failure of the site.
LOOKUP_SECONDS = 10


def service() -> Service:
    return Service(
        "ScrapingBee",
        settings.SCRAPINGBEE_BASE_URL,
        "SCRAPINGBEE_BASE_URL",
        settings.SCRAPINGBEE_API_KEY,
        "SCRAPINGBEE_API_KEY",
        key_prefix="Bearer ",
        advice={401: "Check SCRAPINGBEE_API_KEY, and that the account has credit."},
    )


def fetch(written: str) -> fetching.Page:
    """A private host is not ScrapingBee's to see, so it is fetched or refused as if there were no key."""
    url = fetching.read_url(written)
    if not settings.SCRAPINGBEE_API_KEY or _is_private(url):
        return fetching.fetch(written)
    rendered = not url.path.lower().endswith(".pdf")
    params = {"url": str(url), "render_js": str(rendered).lower()}
    answer = service().get("/api/v1/", params, also=THE_SITES_OWN)
    if not answer.is_success:
        raise fetching.failure(url, answer.status_code)
    own = answer.headers.get("Content-Type", "")
    original = answer.headers.get("Spb-Content-Type", own)
    # A rendered page is written out anew, so the charset that the site named no longer holds.
    content_type = own if "html" in own and "html" in original else original
    final = answer.headers.get("Spb-Resolved-Url") or fetching.shown(url)
    return fetching.Page(final, content_type, answer.content)


def _is_private(url: httpx.URL) -> bool:
    host, port = transport.destination(url)
    if any(isinstance(each, Pattern) and each.matches(host, port) for each in dialling.private_hosts()[0]):
        return True
    try:
        found = dialling.look_up(host, port, time.monotonic() + LOOKUP_SECONDS)
    except Refused:
        return "." not in host  # ScrapingBee may find what this machine cannot.
    return not any(is_public(ip_address(each[4][0])) for each in found)
