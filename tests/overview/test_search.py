import html
import random
import re

import pytest

from core.board.actions import post_as_person
from core.briefings.models import MAX_CONTENT
from core.runs.state import change
from core.search import access
from core.search.models import SearchEntry
from core.search.terms import terms_of
from tests.overview.work import ended
from tests.web.fixtures import api_client, complete, finish


def found(api, q, **more):
    response = api.get("/api/search/", {"q": q, **more})
    assert response.status_code == 200, response.content
    return {each["kind"]: [hit["id"] for hit in each["hits"]] for each in response.json() if each["hits"]}


def test_every_kind_is_found_by_its_owner_alone(api, owner, other, briefing, run, specialist, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    change(run, model="openai:any")  # A run on `literal` takes no follow-up.
    briefing.content = "Count the zebras."
    briefing.save()
    message = post_as_person(run.pk, owner, "Which zebra?")
    finish(specialist, "Nine zebras.")
    complete(run, "Zebras: nine.")
    everything = {
        "briefing": [briefing.pk],
        "run": [run.pk],
        "specialist": [specialist.pk],
        "message": [message.pk],
    }
    assert found(api, "zebra") == everything
    assert found(api, "nine zebras").keys() == {"run", "specialist"}
    assert found(api_client(other), "zebra") == {}

    post_as_person(run.pk, owner, "And lions?")
    assert found(api, "zebra", kind="run") == {"run": [run.pk]}, "the report from before the follow-up"
    briefing.delete()
    assert not SearchEntry.objects.filter(kind="briefing").exists()


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Read /data/orders.csv first", "orders"),
        ("Read /data/orders.csv first", "orders.csv"),
        ("One invoice", "invoices"),
        ("One company", "companies"),
        ("Two companies", "company"),
        ("It is running", "runni"),
        ("Die Übersicht", "ÜBERS"),
        ("보고서 (최종)", "최종"),
        ("mail pat@example.com", "example"),
        ("a <quokka> tag", "quokka"),
        ("the plan B", '"the plan" & b!'),
    ],
)
def test_words_are_found_as_people_type_them(api, owner, text, query):
    run = ended(owner, "x", text)
    ended(owner, "x", "Something else entirely")
    assert found(api, query) == {"run": [run.pk]}
    assert "<mark>" in terms_of(query).marked(text)


def test_paging_meets_each_once_across_the_recent_window(api, owner, monkeypatch):
    monkeypatch.setattr(access, "RECENT", 4)
    runs = [ended(owner, "yak" if number % 3 else "ox") for number in range(14)]
    seen, more = [], {}
    while True:
        [page] = api.get("/api/search/", {"q": "yak", "kind": "run", "limit": 4, **more}).json()
        seen += [hit["id"] for hit in page["hits"]]
        if not page["next_before"]:
            break
        more = {"before": page["next_before"]}
    assert seen == [run.pk for run in reversed(runs) if run.title == "yak"]


def test_a_huge_report_is_kept_and_found(api, owner):
    pick = random.Random(1)
    words = (
        "".join(chr(pick.randrange(0x20000, 0x2A000)) for _ in range(9)) for _ in range(MAX_CONTENT // 5)
    )
    run = ended(owner, report="needle " + "-".join(words))
    assert found(api, "needle") == {"run": [run.pk]}


def test_any_query_is_answered_and_marking_changes_no_text(web, owner):
    pick = random.Random(2)
    for _ in range(40):
        text = "".join(pick.choices("ab İß'\"\\:*&|!()<>%_-é한", k=12))
        assert web.get("/search/palette/", {"q": text}).status_code == 200
        marked = re.sub("</?mark>", "", terms_of(f"ab {text}").marked(text))
        assert "<" not in marked
        assert html.unescape(marked) == text
    assert "up to 200 characters" in web.get("/search/", {"q": "a" * 201}).text
