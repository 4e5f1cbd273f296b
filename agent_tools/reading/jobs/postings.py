"""schema.org's JobPosting, in JSON-LD and in microdata."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from agent_tools.reading import markup
from agent_tools.reading.jobs import words
from agent_tools.reading.jobs.job import Job
from agent_tools.reading.markup import Element

TYPES = {"FULL_TIME": "Full-time", "PART_TIME": "Part-time", "INTERN": "Internship", "PER_DIEM": "Per diem"}
STRING = r'"(?:[^"\\]|\\.)*+"'


def from_json_ld(url: str, tree: Element) -> list[Job]:
    scripts = [each for each in tree.iter("script") if "ld+json" in each.get("type", "").lower()]
    return _jobs(url, [value for script in scripts for value in loose_json(script.text or "")])


def from_microdata(url: str, tree: Element) -> list[Job]:
    return _jobs(url, [_item(each) for each in tree.xpath("//*[contains(@itemtype, 'JobPosting')]")])


def loose_json(text: str) -> list[Any]:
    """The values in JSON as templates write it: with comments, stray commas and backslashes, or escaped."""
    if '"' not in text:
        text = html.unescape(text)
    text = re.sub(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})|\\', lambda match: match[0] if match[1] else "", text)
    for noise in (r"/\*.*?\*/|//[^\n]*|<!\[CDATA\[", r",(?=\s*[,}\]])"):
        text = re.sub(f"({STRING})|{noise}", lambda match: match[1] or "", text, flags=re.S)
    # A quote that neither opens nor closes a string is part of one, as in a description's HTML.
    inner = r'(:\s*")(.*?)("(?=\s*(?:[}\]]|,\s*"[^"\n]*"\s*:)))'
    values, whole = _values(text)
    if not whole:
        mended = re.sub(inner, lambda m: m[1] + re.sub(r'(?<!\\)"', r'\\"', m[2]) + m[3], text, flags=re.S)
        values = max(values, _values(mended)[0], key=lambda each: len(str(each)))
    return values


def _values(text: str) -> tuple[list[Any], bool]:
    """Those that can be read, and whether that is all."""
    values, whole, end = [], True, 0
    decoder, opening = json.JSONDecoder(strict=False), re.compile(r"[{\[]")
    while start := opening.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
        except (ValueError, RecursionError):
            whole, end = False, start.end()
    return values, whole


def _item(scope: Element) -> dict[str, Any]:
    """Microdata in the shape of JSON-LD."""
    item: dict[str, Any] = {"@type": scope.get("itemtype", "")}
    for element in scope.xpath(".//*[@itemprop]"):
        if element.xpath("ancestor::*[@itemscope or @itemtype][1]") == [scope]:
            for name in element.get("itemprop").split():
                stated = element.get("content") or element.get("datetime")
                value = stated or (name == "url" and element.get("href")) or markup.words(element)
                nested = _item(element) if element.xpath("self::*[@itemscope]//*[@itemprop]") else None
                item[name] = [*_all(item.get(name)), nested or value]
    if "JobPosting" in item["@type"]:
        titled = ".//*[@itemprop='title']"
        links = scope.xpath(f"@href|{titled}/ancestor-or-self::a/@href|{titled}//a/@href")
        item.setdefault("url", links or scope.xpath("self::*[count(.//a) < 3]//a/@href"))
    return item


def _jobs(url: str, data: list[Any]) -> list[Job]:
    nodes = list(_nodes(data))
    known = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and len(node) > 1}
    jobs = []
    for node in nodes:
        for key, value in node.items():  # A graph names its parts once, and refers to them.
            if key in ("jobLocation", "hiringOrganization", "address", "baseSalary", "item"):
                node[key] = [known.get(str(_field(each, "@id")), each) for each in _all(value)]
    for node in nodes:
        if "ListItem" in str(node.get("@type")):
            for item in _all(node.get("item")):
                if isinstance(item, dict):
                    item.setdefault("url", node.get("url"))
        job = _job(url, node) if node.get("title") or node.get("name") else None
        if job and job.title and ("jobposting" in str(node.get("@type")).lower() or _listed(node, job)):
            jobs.append(job)
    return jobs


def _listed(node: dict[str, Any], job: Job) -> bool:
    """An entry of an ItemList that only names a job and links to it."""
    bare = node.get("@type") == "ListItem" and "item" not in node
    return bare and bool(words.JOB_ADDRESS.search(job.link)) and words.has_role(job.title)


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _nodes(inner)


def _job(url: str, node: dict[str, Any]) -> Job:
    places = [_place(each) for each in _all(node.get("jobLocation"))]
    if "TELECOMMUTE" in _text(node.get("jobLocationType")).upper():
        within = _text(node.get("applicantLocationRequirements"))
        places.append(f"Remote ({within})" if within else "Remote")
    types = [_text(each) for each in _all(node.get("employmentType"))]
    page = [_field(each, "@id") or each for each in _all(node.get("mainEntityOfPage"))]
    return Job(
        title=_text(node.get("title") or node.get("name")),
        location="; ".join(dict.fromkeys(filter(None, places))),
        type=", ".join(
            TYPES.get(each.upper(), each.capitalize() if each.isupper() else each) for each in types
        ),
        department=_text(
            node.get("employmentUnit") or node.get("department") or node.get("occupationalCategory")
        ),
        company=_text(node.get("hiringOrganization")),
        posted=re.sub(r"(?<=\d)[T ]\d\d:.*", "", _text(node.get("datePosted"))),
        closes=re.sub(r"(?<=\d)[T ]\d\d:.*", "", _text(node.get("validThrough"))),
        salary="; ".join(_salary(each, node.get("salaryCurrency")) for each in _all(node.get("baseSalary"))),
        link=markup.absolute(url, _text(_all(node.get("url") or page)[:1], link=True)),
    )


def _place(place: Any) -> str:
    address = next(iter(_all(_field(place, "address"))), place)
    parts = [_text(_field(address, f"address{part}")) for part in ("Locality", "Region", "Country")]
    return ", ".join(dict.fromkeys(filter(None, parts))) or _text(address) or _text(place)


def _salary(pay: Any, currency: Any) -> str:
    amount = next(iter(_all(_field(pay, "value"))), pay)
    figures = [_text(_field(amount, key)) for key in ("minValue", "maxValue")]
    figures = figures if any(figures) else [_text(_field(amount, "value") or amount)]
    if not (span := "–".join(dict.fromkeys(each for each in figures if each not in ("", "0")))):
        return ""
    unit = _text(_field(amount, "unitText") or _field(pay, "unitText")).lower()
    return " ".join(filter(None, [span, _text(_field(pay, "currency") or currency), unit and f"per {unit}"]))


def _field(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _all(value: Any) -> list[Any]:
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def _text(value: Any, *, link: bool = False) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, (_text(each, link=link) for each in value)))
    if isinstance(value, dict):
        return _text(value.get("name") or value.get("@value"))
    if link:  # Unescaping all of it would make a sign of `&region=`.
        return str(value).replace("&amp;", "&")
    text = f"{value:.15g}" if isinstance(value, float) else str(value or "")
    return " ".join(re.sub(r"</?[a-zA-Z][^<>]*>", " ", html.unescape(html.unescape(text))).split())
