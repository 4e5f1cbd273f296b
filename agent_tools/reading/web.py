"""What is at a URL, as Markdown."""

import re
from copy import deepcopy
from urllib.parse import urldefrag

import trafilatura

from agent_tools.reading import Unreadable, documents, markup
from agent_tools.reading.markup import Element

SHORT = 600  # Characters. A page with less to say is there for its links.
MAX_LINKS = 100  # Beside those in the text.
NEEDS_SCRIPT = "The page is empty without JavaScript, which this tool does not run. Look for another source."


def read(url: str, content_type: str, body: bytes, all_links: bool = False, pages: str = "") -> str:
    try:
        if documents.kind(body, content_type) == "markup":
            return _page(url, markup.load(url, content_type, body), all_links)
        return f"URL: {url}\n\n{documents.convert(body, pages, content_type)}"
    except Unreadable as refusal:
        raise Unreadable(f"{url}: {refusal}") from refusal


def _page(url: str, tree: Element, all_links: bool) -> str:
    title = " ".join((tree.xpath("string(//head/title)") or tree.xpath("string(//h1)")).split())
    summary = tree.xpath(
        "normalize-space(//meta[@name='description' or @property='og:description']/@content)"
    )
    embedded, scripted = _embedded(url, tree), markup.needs_script(tree)
    markup.drop(tree, markup.UNSEEN)
    links, content = _links(url, tree), _content(tree)
    text = _main_text(url, tree, content)
    if scripted and not embedded:
        said = f" All that it shows is: {text}" * bool(text)
        text = NEEDS_SCRIPT + f" It describes itself as: {summary}" * bool(summary) + said
    if not (links or embedded) and (scripted or not text):
        raise Unreadable(text or "The page has no text.")
    given = set(re.findall(r"[(<]((?:https?|mailto|tel):[^\s)>]+)", text))
    others = {address: label for address, label in links.items() if address not in given}
    if all_links or _letters(markup.words(content)) < SHORT:
        wanted = list(others)
    else:  # A list of links under an article, which trafilatura takes for a menu.
        onward = [address for address, label in others.items() if re.match(r"(?i)next\b|nächste", label)]
        wanted = onward + [address for address in _links(url, content) if address in others]
    shown = embedded | {address: others[address] for address in wanted[: None if all_links else MAX_LINKS]}
    parts = [f"Title: {title}\nURL: {url}" if title else f"URL: {url}", text]
    if shown:
        parts.append("\n".join(["Links:", *(f"- [{label}]({address})" for address, label in shown.items())]))
    if left := len(others.keys() - shown.keys()):
        parts.append(f"[Links left out: {left}. all_links=true lists them.]")
    return "\n\n".join(filter(None, parts))


def _content(tree: Element) -> Element:
    content = deepcopy(tree)
    cookies = "//body//*[contains(@id, 'cookie') or contains(@class, 'cookie-')][not(.//h1|.//main)]"
    markup.drop(content, f"{markup.FRAME}|{cookies}")
    return next(iter(content.xpath("(//main|//*[@role='main'])[normalize-space()][not(@hidden)]")), content)


def _main_text(url: str, tree: Element, content: Element) -> str:
    whole = _letters(markup.words(content))
    linked = sum(_letters(markup.words(link)) for link in content.xpath(".//a[@href]"))
    article = trafilatura.extract(
        tree, url, output_format="markdown", include_links=True, include_comments=False
    )
    kept = _letters(re.sub(r"\]\([^)]*\)", "", article or ""))
    # trafilatura looks for an article. Of a listing, a price list or a short page it keeps too little.
    if kept < SHORT or kept < whole / 2 or (linked > whole / 4 and kept < whole - linked / 2):
        return markup.markdown(content) or article or ""
    return article or ""


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _links(url: str, tree: Element) -> dict[str, str]:
    links: dict[str, str] = {}
    for link in tree.xpath(".//a[@href]|.//area[@href]"):
        if urldefrag(address := link.get("href")).url != urldefrag(url).url:
            label = markup.words(link) or link.xpath("normalize-space(@aria-label|@title|.//@alt)")
            label = "Next page" if "next" in link.get("rel", "").split() else re.sub(r"[\[\]]", "", label)
            links[address] = max(links.get(address, ""), label[:150], key=len)
    return links


def _embedded(url: str, tree: Element) -> dict[str, str]:
    """Where the content really is, on a page of frames or one that forwards."""
    frames = tree.xpath("(//frame|//iframe|//embed)[not(ancestor::noscript or @height='0')]/@src")
    found = dict.fromkeys(frames, "Embedded page")
    refresh = tree.xpath("string(//meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']/@content)")
    if (target := re.search(r"(?i)url\s*=\s*['\"]?([^'\"]+)", refresh)) and (
        to := markup.absolute(url, target[1])
    ):
        found[to] = "The page forwards here"
    return found
