import json

import pytest

from core.briefings.models import MAX_CONTENT, Briefing
from core.runs.models import Run


def create(api, **fields):
    body = json.dumps({"title": "Orders", "content": "Count them."} | fields)
    return api.post("/api/briefings/", body, content_type="application/json")


def test_a_briefing_is_created_changed_and_deleted(api, owner, other):
    made = create(api, content="  One\r\nTwo\r\n", owner=other.pk)
    assert made.status_code == 201
    assert (made.data["content"], made.data["owner"], made.data["is_active"]) == (
        "  One\nTwo\n",
        owner.pk,
        True,
    )
    url = f"/api/briefings/{made.data['id']}/"

    assert api.patch(url, {"is_active": False}).data["title"] == "Orders"
    assert api.patch(url, {"title": "Renamed"}).data["is_active"] is False
    assert api.put(url, {"title": "New", "content": "Text"}).status_code == 200
    assert api.get(url).data["content"] == "Text"
    assert api.delete(url).status_code == 204
    assert api.get(url).status_code == 404


def test_a_form_body_makes_an_active_briefing(api):
    made = api.post("/api/briefings/", {"title": "Orders", "content": "Go"}, format="multipart")
    assert made.data["is_active"] is True


def test_launch_returns_the_run_even_for_an_inactive_briefing(api):
    made = create(api, is_active=False, coordinator_model="literal")
    launched = api.post(f"/api/briefings/{made.data['id']}/launch/")
    assert launched.status_code == 201
    run = launched.json()
    assert (run["status"], run["briefing"], run["agent_runs"]) == ("pending", made.data["id"], [])
    assert api.get(launched["Location"]).json() == run


def test_a_model_with_no_key_is_saved_and_refused_at_launch(api):
    made = create(api, coordinator_model="openai:gpt-5")
    assert made.status_code == 201
    refused = api.post(f"/api/briefings/{made.data['id']}/launch/")
    assert refused.status_code == 400
    assert "OPENAI_API_KEY" in refused.data["detail"]
    assert not Run.objects.exists()


def test_deleting_a_briefing_keeps_its_runs(api, run):
    api.delete(f"/api/briefings/{run.briefing_id}/")
    kept = api.get(f"/api/runs/{run.pk}/").data
    assert (kept["briefing"], kept["content"]) == (None, "@generalist Count them.")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("title", " ", "blank"),
        ("title", "x" * 201, "200"),
        ("title", "a\0b", "Null"),
        ("title", ["a"], "string"),
        ("content", "a\ud800", "Surrogate"),
        ("content", None, "null"),
        ("content", "x" * (MAX_CONTENT + 1), "200,000"),
        ("coordinator_model", "opnai:gpt-5", "Did you mean 'openai:gpt-5'"),
        ("coordinator_model", "openai:", "names no model"),
        ("schedule_text", "every day at zebra", "zebra"),
        ("schedule_overlap", "both", "not a valid choice"),
        ("schedule_floor_minutes", 0, "from 1"),
        ("is_active", "perhaps", "boolean"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_bad_field_is_named_with_its_cause(api, field, value, cause):
    refused = create(api, **{field: value})
    assert refused.status_code == 400
    assert cause in refused.json()[field][0]
    assert not Briefing.objects.exists()


@pytest.mark.parametrize("body", [b"{", b"[]", b"null", b"\xff", b"[" * 100_000, b'{"title": NaN}'], ids=len)
def test_a_body_that_is_no_json_object_is_refused(api, body):
    refused = api.post("/api/briefings/", body, content_type="application/json")
    assert refused.status_code == 400
    assert "JSON" in refused.json()["detail"]


def test_lists_are_paged_filtered_searched_and_ordered(api, owner):
    Briefing.objects.bulk_create(
        Briefing(owner=owner, title=f"Plan {n:02}", content="", is_active=n != 7) for n in range(60)
    )
    first = api.get("/api/briefings/?ordering=title").json()
    assert (first["count"], len(first["results"]), first["previous"]) == (60, 50, None)
    assert api.get(first["next"]).json()["results"][0]["title"] == "Plan 50"
    assert [each["title"] for each in api.get("/api/briefings/?is_active=false").data["results"]] == [
        "Plan 07"
    ]
    assert api.get("/api/briefings/?search=59").data["count"] == 1


def test_a_post_without_the_last_slash_is_repeated_as_a_post(api):
    moved = api.post("/api/briefings", {})
    assert (moved.status_code, moved["Location"]) == (308, "/api/briefings/")
