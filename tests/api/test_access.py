"""Every route of the API, as its owner, another user and nobody."""

import pytest
from django.urls import reverse
from rest_framework.test import APIClient

from core.api.urls import urlpatterns
from core.runs.actions import cancel
from tests.web.fixtures import api_client

ROUTES = [
    (pattern.name, method, [*pattern.pattern.regex.groupindex])
    for pattern in urlpatterns
    for method in list(getattr(pattern.callback, "actions", ["get"]))
]
BODY = {"title": "Title", "content": "Text", "user_notes": "Note", "text": "Hello"}


@pytest.mark.parametrize(("name", "method", "parameters"), ROUTES)
def test_route(api, other, run, specialist, name, method, parameters):
    keys = {"briefing": run.briefing_id, "agent-run": specialist.pk, "run": run.pk}
    keys |= {"agent": "generalist", "skill": "csv-profile"}
    key = next((value for kind, value in keys.items() if name.startswith(kind)), None)
    url = reverse(f"api:{name}", args=[key] if parameters else [])
    if name == "run-continue":
        cancel(run.pk)

    def status(client):
        return getattr(client, method)(url, None if method == "get" else BODY).status_code

    assert status(APIClient()) == 401
    if parameters == ["pk"]:
        assert status(api_client(other)) == 404
    assert status(api) in (200, 201, 204)


@pytest.mark.parametrize("name", ["briefings", "runs", "agent-runs"])
def test_lists_hold_only_ones_own(api, other, specialist, name):
    assert api.get(f"/api/{name}/").data["count"] == 1
    assert api_client(other).get(f"/api/{name}/").data["count"] == 0


@pytest.mark.parametrize("header", ["Token wrong", "Token", "Bearer a b", "Token \xff"])
def test_a_bad_token_is_told_how_to_get_one(db, header):
    refused = APIClient().get("/api/runs/", HTTP_AUTHORIZATION=header)
    assert refused.status_code == 401
    assert "./run token" in refused.data["detail"]


def test_a_deactivated_users_token_is_refused(api, owner):
    owner.is_active = False
    owner.save()
    assert api.get("/api/runs/").status_code == 401


def test_a_session_does_not_open_the_api(web):
    assert web.get("/api/runs/").status_code == 401
