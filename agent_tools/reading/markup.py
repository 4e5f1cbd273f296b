"""HTML: parsing it, and writing all of a part of it as Markdown."""

import re
from typing import Any
from urllib.parse import urljoin

import lxml.html
from markdownify import MarkdownConverter

from agent_tools.reading import Unreadable, tables, text

Element = Any  # lxml's stubs know little of lxml.html.
HEAD = ("title", "meta", "link", "base", "script", "style", "noscript")
UNSEEN = "//head|//script|//style|//template|//noscript|//svg|//select|//textarea|//iframe"
# What surrounds a page's content. A card has a header and a footer too.
FRAME = (
    "//nav|//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='dialog']"
    "|//*[self::header or self::footer or self::aside][not(ancestor::main or ancestor::article"
    " or ancestor::section or ancestor::li or ancestor::a or ancestor::details)]"
    "[not(parent::*[name() = name(following-sibling::*[1]) and following-sibling::*[1][header or footer]"
    " or name() = name(preceding-sibling::*[1]) and preceding-sibling::*[1][header or footer]])]"
)
ESCAPES = str.maketrans({" ": "%20", "(": "%28", ")": "%29", "|": "%7C"})


def read(body: bytes, content_type: str = "") -> str:
    tree = parse(text.read(body, content_type, html=True))
    drop(tree, UNSEEN)
    if not (written := markdown(tree)):
        raise Unreadable("It is HTML with no text.")
    return written


def parse(html: str) -> Element:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers read on after a stray end of the page. lxml also refuses to handle control characters.
    html = re.sub(r"(?i)</(?:body|html)\s*>|[\0-\x08\x0b\x0c\x0e-\x1f\xad\u200b]|&shy;|&#173;", "", html)
    tree: Element = lxml.html.document_fromstring(f"{html}<p></p>".encode(errors="replace"), parser=parser)
    # Without a <body> tag, lxml leaves the tags that are newer than HTML 4 in the head.
    strays = [each for each in tree.xpath("head/*") if each.tag not in HEAD]
    next(tree.iter("body"), tree)[:0] = strays
    return tree


def load(url: str, content_type: str, body: bytes) -> Element:
    """A page with every link and frame made absolute. One that leads nowhere loses its address."""
    tree = parse(text.read(body, content_type, html=True))
    base = absolute(url, tree.xpath("string(//base/@href)")) or url
    for name in ("href", "src"):
        for element in tree.xpath(f"//*[@{name}]"):
            if address := absolute(base, element.get(name)):
                element.set(name, address)
            else:
                del element.attrib[name]
    return tree


def absolute(base: str, link: str) -> str:
    if (link := link.strip()) in ("", "#", "#!"):
        return ""
    try:
        address = re.sub(r"[\0-\x1f]", "", urljoin(base, link)).translate(ESCAPES)
    except ValueError:
        return ""
    return address if address.lower().startswith(("http:", "https:", "mailto:", "tel:")) else ""


def drop(tree: Element, path: str) -> None:
    for element in tree.xpath(path):
        if element.getparent() is not None:
            element.drop_tree()


def words(element: Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def needs_script(tree: Element) -> bool:
    """Whether there is next to nothing to read until a script has run."""
    seen = (
        "//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::template"
    )
    content = " ".join(" ".join(tree.xpath(f"{seen} or ancestor::nav or ancestor::footer)]")).split())
    waiting = len(content) < 200 and re.search(
        r"(?i)javascript|loading|wird geladen|\blädt|a moment", content
    )
    mount = "//body//*[@id='root' or @id='app' or @id='__next' or self::app-root][not(normalize-space())]"
    return bool(
        tree.xpath("//script") and (not content or waiting or (len(content) < 200 and tree.xpath(mount)))
    )


def markdown(element: Element) -> str:
    html = lxml.html.tostring(element, encoding="unicode", with_tail=False)
    converter = Converter(
        heading_style="atx", bullets="-", escape_underscores=False, sup_symbol="<sup>", bs4_options="lxml"
    )
    return re.sub(r"\n{3,}", "\n\n", converter.convert(html)).strip()


class Converter(MarkdownConverter):
    """markdownify's own tables break on a pipe in a cell, and shift their columns under a merged one."""

    def process_tag(self, node: Any, parent_tags: Any = None) -> str:
        if node.name != "table" or not node.tr:
            return super().process_tag(node, parent_tags)  # type: ignore[misc]
        grid: dict[int, dict[int, str]] = {}
        rows = _own(node, ["tr"])
        for top, row in enumerate(rows):
            line, left = grid.setdefault(top, {}), 0
            for cell in _own(row, ["td", "th"]):
                while left in line:
                    left += 1
                cell.name = "div"
                content, width = self.process_tag(cell, set()).strip(), _span(cell, "colspan")
                for down in range(top, min(len(rows), top + _span(cell, "rowspan"))):
                    grid.setdefault(down, {}).update({left + n: "" if n else content for n in range(width)})
        cells = [[line.get(n, "") for n in range(max(line) + 1)] for line in grid.values() if line]
        caption = node.caption.get_text().strip() if node.caption else ""
        # A table that holds another, or a single row, is there for the layout.
        if len(cells) < 2 or node.table:
            return "\n\n".join(["", caption, *(cell for row in cells for cell in row), ""])
        return f"\n\n{caption}\n\n{tables.table(cells)}\n\n"

    def convert_span(self, el: Any, text: str, parent_tags: Any) -> str:
        """A style sheet sets them apart. Joined, a size of 10 and a price of 25 would read 1025."""
        touches = getattr(el.next_sibling, "name", None) == "span" and "_noformat" not in parent_tags
        return f"{text} " if touches and text[-1:].strip() else text

    def convert_img(self, el: Any, text: str, parent_tags: Any) -> str:
        return f"(Picture: {alt})" if (alt := el.get("alt", "").strip()) else ""

    def convert_a(self, el: Any, text: str, parent_tags: Any) -> str:
        if "\n" in text.strip() and el.get("href"):  # A whole card is the link.
            line = " · ".join(filter(None, (part.strip("# ") for part in text.splitlines())))
            return f"\n\n[{line}]({el['href']})\n\n"
        return super().convert_a(el, text, parent_tags)  # type: ignore[misc]


def _own(holder: Any, names: list[str]) -> list[Any]:
    """Its rows or cells, also where a form or the like stands in between."""
    inner = holder.find_all(recursive=False)
    return [found for each in inner for found in ([each] if each.name in names else _own(each, names))]


def _span(cell: Any, name: str) -> int:
    stated = cell.get(name, "")
    return min(int(stated), 100) or 1 if stated.isdecimal() else 1
