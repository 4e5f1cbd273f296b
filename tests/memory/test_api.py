from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from core.memory.models import Memory
from tests.web.fixtures import api_client

URL = "/api/memories/"
NOTE = {"agent": "scribe", "key": "tone", "text": "Formal reports."}


def keys(api, **query):
    return [each["key"] for each in api.get(URL, query).json()["results"]]


def test_a_memory_is_added_found_changed_and_deleted(api, briefing, sandbox, run):
    added = api.post(URL, NOTE | {"briefing": briefing.pk})
    assert added.status_code == 201
    assert (added.json()["run"], added.json()["expires_at"]) == (None, None)
    assert "Formal reports." in sandbox.use("recall_all")
    sandbox.remember("report", "Fridays.")
    api.post(URL, NOTE | {"agent": "scribe-2", "key": "voice"})

    assert keys(api) == ["voice", "report", "tone"]
    assert keys(api, search="report", agent="scribe") == keys(api, briefing=briefing.pk) == ["report", "tone"]
    assert keys(api, has_briefing=False) == ["voice"]
    assert keys(api, run=run.pk) == keys(api, key="REPORT") == ["report"]

    one = f"{URL}{added.json()['id']}/"
    changed = api.put(one, added.json() | {"key": "style"}).json()
    assert (changed["id"], changed["key"], changed["version"]) == (added.json()["id"], "style", 2)
    assert api.put(one, added.json()).status_code == 409
    assert api.patch(one, {"key": "Report"}).status_code == 400
    assert "cannot be moved" in api.patch(one, {"briefing": None}).json()["briefing"][0]
    assert api.delete(one).status_code == 204
    assert api.post(f"{URL}clear/", {"agent": "scribe"}).json() == {"deleted": 0}
    assert api.post(f"{URL}clear/", {"agent": "scribe", "briefing": briefing.pk}).json() == {"deleted": 1}
    assert keys(api) == ["voice"]


def test_expiry_is_set_kept_and_lifted(api, web):
    soon = timezone.now() + timedelta(hours=1)
    added = api.post(URL, NOTE | {"expires_at": soon.isoformat()}).json()
    one = f"{URL}{added['id']}/"
    assert api.patch(one, {"text": "Brief."}).json()["expires_at"] == added["expires_at"]
    with time_machine.travel(soon):
        assert (keys(api), keys(api, search="tone"), api.get(one).status_code) == ([], [], 404)
        assert "Brief." not in web.get("/memory/").text
    assert api.patch(one, {"expires_at": None}).json()["expires_at"] is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"key": "TONE"},
        {"agent": "generalist"},
        {"agent": "scribe.1"},
        {"briefing": 0},
        {"briefing": 10**30},
        {"text": "x" * 10_001},
        {"text": "a\0b"},
        {"expires_at": "2001-01-01T00:00Z"},
        {"expires_at": "9999-12-31T23:59Z"},
    ],
)
def test_bad_input_is_refused_by_field(api, wrong):
    api.post(URL, NOTE)
    answer = api.post(URL, NOTE | {"key": "other"} | wrong)
    assert (answer.status_code, list(answer.json())) == (400, list(wrong))
    assert [memory.text for memory in Memory.objects.all()] == [NOTE["text"]]


def test_another_user_reads_and_changes_nothing(api, other, briefing):
    there = {"agent": "scribe", "briefing": briefing.pk}
    mine = [api.post(URL, NOTE | where).json() for where in ({}, there)]
    theirs = api_client(other)
    assert keys(theirs) == keys(theirs, search="formal") == keys(theirs, **there) == []
    for method in (theirs.get, theirs.put, theirs.patch, theirs.delete):
        assert method(f"{URL}{mine[0]['id']}/", NOTE).status_code == 404
    assert theirs.post(URL, NOTE | there).json() == {"briefing": ["You have no such briefing."]}
    assert theirs.post(f"{URL}clear/", there).json() == {"deleted": 0}
    assert theirs.post(URL, NOTE).status_code == 201
    assert theirs.post(f"{URL}clear/", {"agent": "scribe"}).json() == {"deleted": 1}
    assert api.get(URL).json()["results"] == mine[::-1]
