"""Who the API lets in. Every route is tried in tests/access."""

import pytest
from rest_framework.test import APIClient

from tests.web.fixtures import api_client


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
