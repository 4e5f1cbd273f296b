"""What was typed, as a Postgres query and as marks in a text."""

import re
from dataclasses import dataclass

from django.db import connection
from django.utils.html import escape, format_html_join
from django.utils.safestring import SafeString

from core.lib.errors import Refused

MAX_QUERY = 200
EXCERPT, LEAD = 170, 30
MARKUP = re.compile(r"[\s#*`|]+(?:[-:]{3,}[\s|]*)*")


@dataclass(frozen=True)
class Terms:
    """For each word that a text must have, the beginnings that count as it."""

    words: list[set[str]]

    @property
    def tsquery(self) -> str:
        return " & ".join(f"({' | '.join(map(_lexeme, sorted(forms)))})" for forms in self.words)

    @property
    def pattern(self) -> re.Pattern[str]:
        forms = [
            re.escape(form) + (r"[^\W_]*" if form[1:] else r"\b") for each in self.words for form in each
        ]
        return re.compile(rf"(?<![^\W_])({'|'.join(forms)})", re.IGNORECASE)

    def excerpt(self, text: str) -> str:
        """One plain line around the first word that was found."""
        found = self.pattern.search(text)
        start = max(0, found.start() - LEAD) if found else 0
        if start and found:
            start += next((space.end() for space in re.finditer(r"\s", text[start : found.start()])), 0)
        end = start + EXCERPT
        return "…" * bool(start) + MARKUP.sub(" ", text[start:end]).strip() + "…" * (end < len(text))

    def marked(self, text: str) -> SafeString:
        plain_and_found = enumerate(self.pattern.split(text))
        parts = (SafeString(f"<mark>{escape(part)}</mark>") if n % 2 else part for n, part in plain_and_found)
        return format_html_join("", "{}", zip(parts))


def terms_of(query: str) -> Terms:
    """Postgres splits it, so that a word here is what a word is in the index."""
    if len(query) > MAX_QUERY:
        raise Refused(f"A search can have up to {MAX_QUERY} characters, and this has {len(query):,}.")
    with connection.cursor() as cursor:
        sql = "SELECT lexeme, (ts_lexize('english_stem', lexeme))[1] FROM unnest(search_words(%s))"
        cursor.execute(sql, [query])
        return Terms([_forms(word, stem or "") for word, stem in cursor.fetchall()])


def _forms(word: str, stem: str) -> set[str]:
    if len(stem) < 3:
        return {word}
    if word.startswith(stem) and not stem.endswith("i"):
        return {stem}
    # The stem of "company" and "companies" is "compani".
    return {word, stem, re.sub("i$", "y", stem)}


def _lexeme(form: str) -> str:
    quoted = form.replace("\\", "\\\\").replace("'", "''")
    return f"'{quoted}':*" if form[1:] else f"'{quoted}'"
