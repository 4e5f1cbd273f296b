"""What a job's card says beside its title."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from urllib.parse import urldefrag

from agent_tools.reading import markup
from agent_tools.reading.jobs import words
from agent_tools.reading.jobs.job import Job
from agent_tools.reading.jobs.outline import Piece
from agent_tools.reading.markup import Element

SHORT = 70  # Characters. Anything longer is description.
PATTERNS = {
    "salary": words.SALARY,
    "posted": words.DATE,
    "type": words.TYPE,
    "location": words.PLACE,
    "department": words.DEPARTMENT,
}


@dataclass(eq=False)
class Card:
    title: Piece
    pieces: list[Piece]
    box: Element

    @property
    def rest(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece is not self.title]

    def link(self, url: str) -> str:
        links = [piece.within("a") for piece in (self.title, *self.rest)]
        links += [] if self.box is None else self.box.xpath(".//a")
        found = {each.get("href"): each for each in links if each is not None and each.get("href")}
        # A link within the page only opens an accordion.
        away = [
            to for to in found if urldefrag(to).url != urldefrag(url).url or "/" in urldefrag(to).fragment
        ]
        if links[0] is not None and links[0].get("href") in away:
            return links[0].get("href")
        likely = (
            to for to in away if words.JOB_ADDRESS.search(to) or words.APPLY.search(markup.words(found[to]))
        )
        stated = "" if self.box is None else self.box.get("data-href") or self.box.get("data-url") or ""
        return next(likely, "") or markup.absolute(url, stated) or next(iter(away), "")


def parts(text: str) -> list[str]:
    """The facts in a line such as `Berlin · Full-time`."""
    found = []
    for part in re.split(r"[·•]| [|–—/-] ", text):
        part = part.strip(" ,|–—-:")
        part = part[1:-1] if re.fullmatch(r"\([^()]*\)", part) else part
        commas = part.split(", ")
        fields = {field_of(each) for each in commas}
        found += commas if len(fields - {""}) > 1 or fields == {"", "type"} else [part]
    return list(filter(None, found))


def field_of(text: str) -> str:
    if len(text) > SHORT or len(text.split()) > 8:
        return ""
    return next((name for name, pattern in PATTERNS.items() if pattern.search(text)), "")


def label(text: str) -> str:
    return next((name for name, pattern in words.LABELS.items() if pattern.fullmatch(text.strip(" :"))), "")


def jobs(url: str, cards: list[Card]) -> list[Job]:
    read = {card: _facts(card) for card in cards}
    # A town that no list knows stands where the other cards have theirs.
    votes: dict[object, Counter[str]] = defaultdict(Counter)
    for name, _, slot in (fact for each in read.values() for fact in each if fact[0]):
        votes[slot][name] += 1
    headings = {card.title.above[0] for card in cards if card.title.above}
    found = []
    for card, facts in read.items():
        values = defaultdict(list)
        for name, text, slot in facts:
            voted = [each for each, _ in votes[slot].most_common(1) if each in ("location", "department")]
            values[name or (voted[0] if voted else "other")].append(text)
        if card.title.above and len(headings) > 1 and _names_a_group(heading := card.title.above[0]):
            values.setdefault(
                "location" if words.PLACE.search(heading.text) else "department", [heading.text]
            )
        stated = {name: ", ".join(list(dict.fromkeys(texts))[:4]) for name, texts in values.items()}
        found.append(Job(_title(card.title.text)[0], link=card.link(url), **stated))
    return found


def _names_a_group(heading: Piece) -> bool:
    text = heading.text
    return (
        heading.rank > 1
        and len(text.split()) < 5
        and not (words.OPENINGS.search(text) or words.NOT_A_TITLE.match(text))
    )


def _title(text: str) -> tuple[str, list[str]]:
    """Without the facts at its end, which follow it."""
    text = words.LEAD_IN.sub("", text)
    for cut in re.finditer(r" [·•|–—-] |, | (?=\()", text):
        rest = parts(text[cut.end() :])
        sure = any(field_of(part) in ("location", "type", "salary") for part in rest[:1]) or (
            words.GENDER.search(text[: cut.start()]) and any(map(field_of, rest))
        )
        if sure and not words.GENDER.search(text, cut.end()) and not words.has_role(rest[0]):
            return text[: cut.start()], rest
    return text.strip(" ,–—-:"), []


def _facts(card: Card) -> list[tuple[str, str, object]]:
    """Each with its field, if that is known, and its place in the template."""
    facts: list[tuple[str, str, object]] = [
        (field_of(part), part, n) for n, part in enumerate(_title(card.title.text)[1])
    ]
    pending, describing = "", False
    seen: Counter[object] = Counter()
    for piece in card.rest:
        if not pending and (pending := label(piece.text)) and _named_by_markup(piece) != "department":
            continue
        describing |= bool(words.ELSEWHERE.search(piece.text) or words.DESCRIPTION.search(piece.text))
        for part in parts(piece.text):
            seen[piece.shape] += 1
            name, text = _labelled(part)
            name = name or pending or _named_by_markup(piece)
            if len(text) > SHORT or (not name and text.endswith((".", "!", ":"))):
                describing = True
            elif name or not (describing or words.FILLER.match(text) or text == card.title.text):
                known = field_of(text)
                # One class often styles all of a line's facts.
                name = known if known in ("type", "salary") and name != "other" else name or known
                facts.append((name, text, (piece.shape, seen[piece.shape])))
        pending = ""
    return facts


def _labelled(part: str) -> tuple[str, str]:
    head, colon, value = part.partition(": ")
    if colon and (name := label(head)):
        return name, part if name == "other" else value
    if (date := words.DATE.search(part)) and (name := label(part[: date.start()])):
        return name, part if name == "other" else date[0]
    return "", part


def _named_by_markup(piece: Piece) -> str:
    if (cell := piece.within("td")) is not None:
        column = cell.getparent().index(cell) + 1
        head = cell.xpath(f"string((ancestor::table[1]/tr|ancestor::table[1]/*/tr)[1]/*[{column}])")
        if name := label(cell.get("data-label") or " ".join(head.split())):
            return name
    for levels in (1, 2):
        names = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", piece.classes(levels))
        if len(found := [name for name, pattern in words.LABELS.items() if pattern.search(names)]) == 1:
            return found[0]
    return ""
