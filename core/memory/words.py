"""The words of a query, and the other forms in which a text may have them."""

import re
import unicodedata
from dataclasses import dataclass, field

from django.db import connection

HANGUL, UNSPACED = "\uac00-\ud7a3", "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{HANGUL}]+|[{UNSPACED}]+|[^\W_{HANGUL}{UNSPACED}]+")
ACCENTS = re.compile("[\u0300-\u036f]")
HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
ENDINGS = ("", "s", "es", "e", "ed", "ing", "y", "en", "er", "ern", "em", "n", "t", "te")
PARTICLES = tuple("은는이가을를의에도와과로")

# How much a find counts, against 1 for the word itself.
FORM, PART, FRAGMENT = 0.8, 0.5, 0.25


class Words:
    """A text, without case, accents and punctuation."""

    def __init__(self, text: str) -> None:
        plain = _plain(text)
        self.all = {*WORD.findall(plain.casefold()), *WORD.findall(HUMP.sub(" ", plain).casefold())}
        self.line = " " + " ".join(self.all)


@dataclass
class Term:
    """One word of a query: what counts as it, and for how much."""

    whole: dict[str, float] = field(default_factory=dict)
    within: dict[str, float] = field(default_factory=dict)  # With a space in front: a word's beginning.

    def strength(self, words: Words) -> float:
        found = [self.whole[word] for word in self.whole.keys() & words.all]
        return max([0, *found, *(worth for part, worth in self.within.items() if part in words.line)])


def terms_of(query: str) -> list[Term]:
    typed = list(dict.fromkeys(WORD.findall(unicodedata.normalize("NFKC", query).casefold())))
    # Postgres has Snowball's stemmers, which give no stem for a word such as "the".
    stems = "(ts_lexize('english_stem', word))[1], (ts_lexize('german_stem', word))[1]"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT word, {stems} FROM unnest(%s::text[]) AS word", [typed])
        rows = cursor.fetchall()
    # One alone may be English: "war", "hat", "man".
    is_german = sum(bool(english and not german) for _, english, german in rows) > 1
    telling = [row for row in rows if row[1] and (row[2] or not is_german) and row[0] not in PARTICLES]
    return [term for word, *stems in telling or rows for term in _terms(word, list(filter(None, stems)))]


def _terms(word: str, stems: list[str]) -> list[Term]:
    if re.match(f"[{UNSPACED}]", word):
        return [Term(within={word[at : at + 2]: 1}) for at in range(max(1, len(word) - 1))]
    return [_korean(word) if re.match(f"[{HANGUL}]", word) else _european(word, stems)]


def _korean(word: str) -> Term:
    """Particles and endings follow the stem, and nouns are joined or spaced at will."""
    within = {word[:end]: FORM * end / len(word) for end in range(2, len(word) + 1)}
    stem = word[:-1] if len(word) == 2 and word[1] in PARTICLES else word
    forms = dict.fromkeys((stem + particle for particle in ("", *PARTICLES)), FORM)
    tails = dict.fromkeys((word[start:] for start in range(2, len(word) - 1)), FRAGMENT)
    return Term(tails | forms | {word: 1}, within)


def _european(typed: str, stems: list[str]) -> Term:
    word = _plain(typed)
    if word.isdigit() or len(word) < 3:
        return Term({word: 1, f"{word}s": FORM})
    spellings = {word, _plain(typed.translate(UMLAUTS)), re.sub("(?<=[aou])e(?=.)", "", word)}
    # The stem of "company" is "compani", and that of "making" is "make".
    roots = {root for stem in map(_plain, stems) for root in (stem, re.sub("[ie]$", "", stem))} | spellings
    roots = {root for root in roots if len(root) >= 3}
    forms = {root + ending for root in roots for ending in ENDINGS}
    forms |= {root + root[-1] + ending for root in roots for ending in ("ed", "ing")}
    # "Rechnungsadresse" finds "Rechnung" and "Adresse".
    pieces = {piece for size in range(5, len(word) - 3) for piece in (word[:size], word[-size:])}
    parts = {root for root in roots if len(root) >= (4 if root in (*spellings, *stems) else 5)}
    return Term(
        dict.fromkeys(pieces, FRAGMENT) | dict.fromkeys(forms, FORM) | {word: 1},
        dict.fromkeys([*parts, f" {word}"], PART),
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
