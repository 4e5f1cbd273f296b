import pytest
from django.test import Client

from core.board.actions import post_as_person
from core.lib import events
from core.runs import actions
from core.web.runs import feeds
from tests.runpage.streams import opened
from tests.web.fixtures import api_client, ask, complete, finish

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def path(run):
    return f"/api/runs/{run.pk}/events/"


def test_a_script_follows_a_run_to_its_end(api, path, run, specialist, owner):
    with opened(api, path) as stream:
        assert stream.next("specialist").data["handle"] == "generalist-1"
        assert stream.next("status").data["status"] == "running"
        ask(specialist, "Which\r\nyear?")
        question = stream.next("message")
        assert (question.id, question.data["text"]) == ("1", "Which\r\nyear?")
        finish(specialist, "No such file.", "failed")
        assert stream.next("specialist", "failed").data["error_message"] == "No such file."
        post_as_person(run.pk, owner, "Never mind.")
        complete(run, "Nothing to count.")
        *_, end = stream
    assert [event.id for event in stream.seen if event.name == "message"] == ["1", "2"]
    assert (end.name, end.data["coordinator_report"]) == ("end", "Nothing to count.")
    assert end.data["warnings"] == ["generalist-1 failed: No such file."]


def test_a_resumed_stream_sends_every_later_message_before_the_end(api, path, run, owner, monkeypatch):
    monkeypatch.setattr(feeds, "MESSAGES_AT_ONCE", 1)
    for number in range(9):
        post_as_person(run.pk, owner, f"Note {number}")
    actions.cancel(run.pk)
    with opened(api, path, Last_Event_ID="2") as stream:
        told = [event.id or event.name for event in stream if event.name != "status"]
    assert told == [*"3456789", "end"]


def test_a_stream_needs_no_redis(api, path, run, owner, monkeypatch):
    monkeypatch.setattr(feeds, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(events, "announce", lambda *topics: None)
    with opened(api, path) as stream:
        stream.next("status")
        post_as_person(run.pk, owner, "Anyone?")
        actions.cancel(run.pk)
        assert stream.next("message").data["text"] == "Anyone?"
        assert stream.next("end").data["status"] == "cancelled"


def test_a_stream_is_its_owners_alone_and_says_what_is_wrong(api, path, other):
    assert Client().get(path).status_code == 401
    assert api_client(other).get(path).status_code == 404
    assert "number of the last message" in api.get(f"{path}?after=x").json()["detail"]
