"""Web search, through whichever service is set up."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from core.catalog.problems import unknown
from core.egress import scrapingbee
from core.egress.services import Service
from core.lib.errors import Refused

MAX_QUERY = 400  # Brave's limit.
MAX_RESULTS = 20
# It cannot tell the two apart.
NOTHING_FROM_DDGS = (
    "Nothing was found, or the search engines turned this machine away. Try other words. "
    "If it keeps happening, the operator can set up SearXNG, Brave or ScrapingBee."
)


@dataclass(frozen=True)
class Result:
    title: str
    url: str
    snippet: str


def search(query: str, count: int) -> list[Result]:
    """Raises `Refused` with the cause."""
    query, count = " ".join(query.split()), min(max(count, 1), MAX_RESULTS)
    if not 0 < len(query) <= MAX_QUERY:
        raise Refused(f"Give a query of a few words, and at most {MAX_QUERY} characters.")
    name = chosen()
    results: dict[str, Result] = {}
    try:
        for each in ENGINES[name](query, count):
            if each.url.startswith(("http://", "https://")):
                results.setdefault(each.url, each)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refused(f"The answer from {name} was not search results. Check its address.") from error
    return list(results.values())[:count]


def chosen() -> str:
    """One that is named is never swapped for another: where queries go is the operator's choice."""
    needs = {"searxng": "SEARXNG_URL", "brave": "BRAVE_API_KEY", "scrapingbee": "SCRAPINGBEE_API_KEY"}
    ready = [name for name, setting in needs.items() if getattr(settings, setting)] + ["ddgs"]
    name = settings.SEARCH.strip().lower() or ready[0]
    if name not in ENGINES:
        raise Refused(f"READYROOM_SEARCH is set wrong. {unknown('service', name, ENGINES)}")
    if name not in ready:
        raise Refused(f"READYROOM_SEARCH is {name}, but {needs[name]} is not set.")
    return name


def _results(rows: Iterable[Any], url: str, snippet: str, clean: Callable[[str], str] = str) -> list[Result]:
    def text(row: Any, key: str, room: int) -> str:
        return " ".join(clean(row.get(key) or "").split())[:room]

    return [Result(text(row, "title", 200), row.get(url) or "", text(row, snippet, 500)) for row in rows]


def _searxng(query: str, count: int) -> list[Result]:
    advice = {
        403: "Add json to search.formats in its settings.yml.",
        429: "Its limiter turns Readyroom away. Switch that off, or put this machine on its pass list.",
    }
    url = settings.SEARXNG_URL.strip().partition("?")[0].rstrip("/").removesuffix("/search")
    service = Service("SearXNG", url, "SEARXNG_URL", advice=advice)
    answer = service.get("/search", {"q": query, "format": "json"}).json()
    if not answer["results"] and (failed := answer.get("unresponsive_engines")):
        causes = ", ".join(f"{engine} ({cause})" for engine, cause, *_ in failed)
        raise Refused(f"SearXNG found nothing, and these of its engines failed: {causes:.300}")
    return _results(answer["results"], "url", "content")


def _brave(query: str, count: int) -> list[Result]:
    service = Service(
        "Brave",
        settings.BRAVE_BASE_URL,
        "BRAVE_BASE_URL",
        settings.BRAVE_API_KEY,
        "BRAVE_API_KEY",
        key_header="X-Subscription-Token",
        advice=dict.fromkeys((401, 403, 422), "If the query is not at fault, check BRAVE_API_KEY."),
    )
    answer = service.get("/res/v1/web/search", {"q": query, "count": count, "text_decorations": "false"})
    web = answer.json().get("web") or {}  # It is left out when nothing was found.
    return _results(web.get("results", ()), "url", "description", html.unescape)


def _scrapingbee(query: str, count: int) -> list[Result]:
    answer = scrapingbee.service().get("/api/v1/google", {"search": query}).json()
    return _results(answer["organic_results"], "url", "description")


def _ddgs(query: str, count: int) -> list[Result]:
    from ddgs import DDGS  # noqa: PLC0415 (a gateway that never searches this way need not hold it)
    from ddgs.exceptions import DDGSException  # noqa: PLC0415

    try:
        return _results(DDGS(timeout=10).text(query, max_results=count), "href", "body")
    except DDGSException as error:
        raise Refused(f"{NOTHING_FROM_DDGS} (ddgs: {error!s:.200})") from error


ENGINES = {"searxng": _searxng, "brave": _brave, "scrapingbee": _scrapingbee, "ddgs": _ddgs}
