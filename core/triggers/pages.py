"""The text of what is at a URL. It is read in the worker, so in one pass and with no tree."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any

from core.egress.fetching import Page
from core.lib.errors import Refused
from core.triggers.lines import MAX_BYTES

UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe"}
CELLS = {"td", "th"}
INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img", "ins"),
    *("kbd", "label", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "u", "var"),
    *("wbr", *CELLS, *UNSEEN),
}
TEXT = re.compile(r"^text/|[/+](json|xml|javascript|yaml|x-ndjson|csv)$")
NO_TEXT = "The page has no text without JavaScript, which a watch does not run. Watch its feed or its API."


def text_of(page: Page) -> str:
    kind = page.content_type.partition(";")[0].strip().lower()
    if kind and not TEXT.search(kind):
        return f"A file of {len(page.body):,} bytes, with the SHA-256 {hashlib.sha256(page.body).hexdigest()}"
    if len(page.body) > MAX_BYTES:
        raise Refused(f"A watch reads up to {MAX_BYTES // 2**20} MB of text, and {page.url:.200} has more.")
    from agent_tools.reading.text import read  # noqa: PLC0415  Most installations watch no page.

    is_html = "html" in kind or (not kind and page.body.lstrip().startswith(b"<"))
    text = read(page.body, page.content_type, html=is_html)
    if is_html:
        return _words(text)
    # A feed or an API's answer is often one line, of which nothing could be chosen or ignored.
    if kind.endswith("xml"):
        return text.replace("><", ">\n<")
    if kind.endswith("json"):
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), indent=0, sort_keys=True, ensure_ascii=False)
    return text


def _words(html: str) -> str:
    from lxml import etree  # noqa: PLC0415

    reader: Any = Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    parser.feed(html.encode(errors="replace") or b" ")
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(reader.parts).split("\n"))
    if text := "\n".join(filter(None, lines)):
        return text
    raise Refused(NO_TEXT)


class Reader:
    """A target for lxml's parser: a line for each block, and one for each row of a table."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._unseen = self._in_pre = 0

    def start(self, tag: str, attributes: Any) -> None:
        self._unseen += bool(self._unseen or tag in UNSEEN or "hidden" in attributes)
        self._in_pre += tag == "pre"
        self._part(tag)

    def end(self, tag: str) -> None:
        self._part(tag)
        self._in_pre -= tag == "pre"
        self._unseen -= bool(self._unseen)

    def _part(self, tag: str) -> None:
        if not self._unseen:
            self.parts.append(" " if tag in CELLS else "" if tag in INLINE else "\n")

    def data(self, text: str) -> None:
        if not self._unseen:
            self.parts.append(text if self._in_pre else text.replace("\n", " "))

    def close(self) -> None:
        pass
