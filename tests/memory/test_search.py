import random
import unicodedata

import pytest

from core.memory import actions, search
from core.memory.models import Memory, Scope

NOTES = {
    "seen_jobs/acme": "Applied to two companies, and stopped making lists.",
    "reportFormat": "The user prefers tables in every report.",
    "report": "Due on Fridays.",
    "billing": "Die Rechnungsadresse liegt in München, in der Hauptstraße.",
    "wohnen": "Zwei Häuser für den Umzug. Termin mit Herrn Mueller.",
    "선호": "보고서는 PDF로 받고 싶어 한다. 책은 주간회의에서 정한다.",
    "旅行": "東京の会議は金曜日です。",
    "history": "The war ended in 1945. A watch costs 50%.",
    "🙂": "Café at noon.",
}
FINDS = {
    "seen_jobs/acme": ["company", "apply", "stop", "make", "job", "acm", "SEEN_JOBS", "obs/ac"],
    "reportFormat": ["preferences", "format", "table", "How does the user want the reports?", "report table"],
    "report": ["report", "Report ", "friday"],
    "billing": ["Adresse", "Rechnungen", "Muenchen", "munchen", "Hauptstrasse", "Wo ist die Adresse?"],
    "wohnen": ["Haus", "Umzüge", "Müller", "Umzugstermin"],
    "선호": ["보고서를", "보고서", "pdf", "책을", "책", "회의", unicodedata.normalize("NFD", "보고서")],
    "旅行": ["会議", "東京で会議"],
    "history": ["war", "1945", "50%", "%"],
    "🙂": ["🙂", "cafe", "ＣＡＦÉ"],
}


@pytest.fixture
def find(owner):
    for key, text in NOTES.items():
        actions.remember(Scope(owner.pk, "scribe"), key, text)
    memories = Memory.objects.all()
    return lambda query: [each.key for each in search.in_order(memories, search.ranked(memories, query))]


def test_the_right_note_comes_first(find):
    wanted = {query: [key] for key, queries in FINDS.items() for query in queries}
    assert {query: find(query)[:1] for query in wanted} == wanted


def test_what_is_not_there_is_not_found(find):
    queries = ["What is the budget?", "Wo ist der Schlüssel?", "water", "194", "날씨는", "_%_", "\\"]
    assert {query: find(query) for query in queries} == {query: [] for query in queries}


def test_a_rare_word_counts_for_more_than_a_common_one(find, owner):
    for number in range(4):
        actions.remember(Scope(owner.pk, "scribe"), f"n{number}", "A meeting.")
    assert find("meeting noon") == ["🙂", "n3", "n2", "n1", "n0"]


def test_any_text_finds_the_note_that_it_is_the_key_of(find, owner):
    chance = random.Random(5)
    for _ in range(40):
        key = "".join(chance.choices("aeßİä\u0308 '\"\\%_.:&|!(*{,보를東ｶ½9🙂", k=chance.randint(1, 9))) + "e"
        memory = actions.remember(Scope(owner.pk, "scribe"), key, "Text.")
        assert find(key)[0] == memory.key
        actions.forget(memory)
