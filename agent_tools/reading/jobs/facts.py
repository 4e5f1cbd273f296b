"""What a job's card says beside its title."""

import re
from collections import Counter, defaultdict
from functools import cache

from agent_tools.reading.jobs import words
from agent_tools.reading.jobs.cards import Card
from agent_tools.reading.jobs.job import Job
from agent_tools.reading.jobs.outline import PLAIN, Piece

Fact = tuple[str, str, object]  # Its field if that is known, its text, and its place in the template.
SHORT = 70  # Characters. Anything longer is description.
PATTERNS = {
    "salary": words.SALARY,
    "posted": words.DATE,
    "type": words.TYPE,
    "location": words.PLACE,
    "department": words.DEPARTMENT,
}


def parts(text: str) -> list[str]:
    """The facts in a line such as `Berlin · Full-time`."""
    found: list[str] = []
    # A dash between two figures is a range.
    for part in re.split(r"[·•|]| [–—-] (?![$€£]? ?\d)|(?<![\d€Kk]) [–—-] ", text):
        part = part.strip(" ,|–—-:")
        part = part[1:-1] if re.fullmatch(r"\([^()]*\)", part) else part
        commas = part.split(", ")
        fields = {field_of(each) for each in commas}
        found += commas if len(fields - {""}) > 1 or fields == {"", "type"} else [part]
    return list(filter(None, found))


@cache
def field_of(text: str) -> str:
    if len(text) > SHORT or len(text.split()) > 8:
        return ""
    return next((name for name, pattern in PATTERNS.items() if pattern.search(text)), "")


@cache
def label(text: str) -> str:
    return next((name for name, pattern in words.LABELS.items() if pattern.fullmatch(text.strip(" :"))), "")


def is_fact(text: str) -> bool:
    """Whether it says nothing else: `Remote` does, and `Remote Sensing` does not."""
    if (name := field_of(text)) in ("salary", "posted"):
        return not words.has_role(text)
    rest = words.TYPE.sub("", words.PLACE.sub("", text))
    return bool(name) and (
        name == "department" or not re.search(r"\w{4}", rest) or bool(words.TOWN.fullmatch(text))
    )


def jobs(cards: list[Card]) -> list[Job]:
    read = {card: _facts(card) for card in cards}
    # A town that no list knows stands where the other cards have theirs.
    votes: dict[object, Counter[str]] = defaultdict(Counter)
    for name, _, slot in (fact for each in read.values() for fact in each if fact[0]):
        votes[slot][name] += 1
    groups = _groups(cards)
    found = []
    for card, facts in read.items():
        values = defaultdict(list)
        for name, text, slot in facts:
            voted = [each for each, _ in votes[slot].most_common(1) if each in ("location", "department")]
            values[name or (voted[0] if voted else "other")].append(text)
        for heading in groups.keys() & card.title.above[:1]:
            values.setdefault(groups[heading], [heading.text])
        stated = {name: ", ".join(list(dict.fromkeys(texts))[:4]) for name, texts in values.items()}
        found.append(Job(split_title(card.title.text)[0], link=card.link, **stated))
    return found


def _groups(cards: list[Card]) -> dict[Piece, str]:
    """The headings that sort the jobs, and the field that they sort by."""
    headings = [
        heading
        for heading in {heading for card in cards for heading in card.title.above[:1]}
        if heading.rank > 1 and len(heading.text.split()) < 5
        if not any(
            each.search(heading.text) for each in (words.OPENINGS, words.NOT_A_TITLE, words.DESCRIPTION)
        )
    ]
    over = " ".join(each.text for heading in headings for each in heading.above[:1])
    by_place = words.LABELS["location"].search(over) or any(
        words.PLACE.search(each.text) for each in headings
    )
    usual = "location" if by_place else "department"
    return {
        each: field_of(each.text) or usual
        for each in headings
        if len(headings) > 1 or each.rank == PLAIN or is_fact(each.text)
    }


def split_title(text: str) -> tuple[str, list[str]]:
    """A title, and the facts at its end."""
    text = words.FILE_NOTE.sub("", words.LEAD_IN.sub("", text))
    for cut in re.finditer(r" [·•|–—-] |, | (?=\()|(?<=\)) | in | (?=[\d –-]{2,9}%$)", text):
        head, rest = text[: cut.start()], parts(text[cut.end() :].removeprefix("in "))
        stated = [part for part in rest if is_fact(part) and field_of(part) != "department"]
        ended = cut[0].strip() in ("·", "•", "|") or words.GENDER.search(head[-14:])
        if stated and (ended or stated[0] == rest[0]) and not words.GENDER.search(text, cut.end()):
            return head, rest
    return text.strip(" ,–—-:"), []


def _facts(card: Card) -> list[Fact]:
    facts: list[Fact] = [(field_of(part), part, n) for n, part in enumerate(split_title(card.title.text)[1])]
    pending, describing = "", False
    seen: Counter[object] = Counter()
    for piece in card.rest:
        # "Contract" is a label only where it looks like one.
        value = words.TYPE.fullmatch(piece.text) and piece.within("dt", "th", "b", "strong") is None
        if piece.text == card.title.text or (not pending and not value and (pending := label(piece.text))):
            continue
        heads = words.ELSEWHERE.search(piece.text) or words.DESCRIPTION.search(piece.text)
        describing |= bool(heads) or (not pending and piece.text.endswith(":"))
        for part in parts(piece.text):
            name, text = _labelled(part)
            name = name or pending or _named_by_markup(piece)
            if len(text) > SHORT or (not name and text.endswith((".", "!")) and not is_fact(text)):
                describing |= piece.index > card.title.index
            elif name or (not words.FILLER.match(text) and (not describing or _sure(piece.text))):
                known = field_of(text)
                seen[piece.shape] += 1
                # One class often styles all of a line's facts.
                name = known if known in ("type", "salary") and name != "other" else name or known
                facts.append((name, text, (piece.shape, seen[piece.shape])))
        pending = ""
    return facts


def _sure(text: str) -> bool:
    """Even amid a description, where `300 €` may be a bonus."""
    return any(is_fact(part) and field_of(part) in ("location", "type") for part in parts(text))


def _labelled(part: str) -> tuple[str, str]:
    head, colon, value = part.partition(": ")
    if colon and (name := label(head)):
        return name, part if name == "other" else value.rstrip(".")
    if (date := words.DATE.search(part)) and (name := label(part[: date.start()])):
        return name, part if name == "other" else date[0]
    return "", part


def _named_by_markup(piece: Piece) -> str:
    if name := label(piece.column):
        return name
    for levels in (1, 2):
        names = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", piece.classes(levels))
        if len(found := [name for name, pattern in words.LABELS.items() if pattern.search(names)]) == 1:
            return found[0]
    return ""
