import re
from datetime import UTC, datetime

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from core.accounts import actions
from core.accounts.models import ApiToken


def save(web, **fields):
    return web.post("/settings/", {"username": "owner", **fields})


@pytest.mark.parametrize(
    ("typed", "zone"),
    [("Asia/Seoul", "Asia/Seoul"), (" america/new york ", "America/New_York"), ("Berlin", "Europe/Berlin")],
)
def test_a_time_zone_as_people_type_it(web, owner, typed, zone):
    assert save(web, time_zone=typed, first_name="김 하늘").status_code == 302
    owner.refresh_from_db()
    assert (owner.time_zone, owner.first_name) == (zone, "김 하늘")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time_zone": "Europe/Berlim"}, "Did you mean Europe/Berlin?"),
        ({"time_zone": "../UTC+2"}, "no such time zone"),
        ({"username": "Other"}, "already a user named Other"),
        ({"username": "two words"}, "valid username"),
        ({"email": "nowhere"}, "valid email"),
    ],
)
def test_a_refused_profile_keeps_what_was_typed_and_saves_none(web, owner, other, fields, cause):
    text = save(web, first_name="<b>Typed</b>", **fields).text
    assert cause in text
    assert 'value="&lt;b&gt;Typed&lt;/b&gt;"' in text
    owner.refresh_from_db()
    assert (owner.username, owner.first_name) == ("owner", "")


def test_times_are_in_each_users_own_zone(web, admin_web, owner, other):
    for user in (owner, other):
        actions.new_token(user)
    ApiToken.objects.update(created_at=datetime(2020, 3, 4, 23, 30, tzinfo=UTC))
    save(web, time_zone="Asia/Seoul")
    assert "Mar 5, 2020, 08:30" in web.get("/settings/tokens/").text
    assert "Mar 4, 2020, 23:30" in admin_web.get("/settings/tokens/").text


def test_the_browsers_zone_serves_until_one_is_chosen(web, owner):
    for sent, kept in [("Mars/Base", ""), ("Asia/Seoul", "Asia/Seoul"), ("Europe/Paris", "Asia/Seoul")]:
        web.cookies["readyroom-zone"] = sent
        web.get("/settings/tokens/")
        owner.refresh_from_db()
        assert owner.time_zone == kept


def test_a_token_is_shown_once_stored_hashed_and_revoked_only_by_its_owner(web, admin_web):
    made = web.post("/settings/tokens/", {"name": "Weekly"})
    secret = re.search(r'id="secret" value="(\w+)"', made.text)[1]
    assert "no-store" in made["Cache-Control"]
    script = Client(headers={"Authorization": f"Token {secret}"})
    assert script.get("/api/users/me/").json()["username"] == "owner"

    later = web.get("/settings/tokens/").text
    assert "Weekly" in later
    assert "Never used" not in later
    assert secret not in str(
        [later, *ApiToken.objects.values(), *map(Session.get_decoded, Session.objects.all())]
    )

    revoke = f"/settings/tokens/{ApiToken.objects.get().pk}/revoke/"
    assert "Weekly" not in admin_web.get("/settings/tokens/").text
    assert admin_web.post(revoke).status_code == 404
    assert web.post(revoke).status_code == 302
    assert script.get("/api/users/me/").status_code == 401


def test_the_profile_by_api(api):
    changed = api.patch("/api/users/me/", {"name": "O. Wner", "time_zone": "tokyo", "is_admin": True}).json()
    assert (changed["name"], changed["time_zone"], changed["is_admin"]) == ("O. Wner", "Asia/Tokyo", False)
    assert "Did you mean" in api.patch("/api/users/me/", {"time_zone": "Tokio"}).json()["time_zone"][0]
    assert api.patch("/api/users/me/", {}).json() == changed


def test_tokens_by_api(api, admin_api):
    made = api.post("/api/tokens/", {"name": "Second"}).json()
    script, path = Client(headers={"Authorization": f"Token {made['token']}"}), f"/api/tokens/{made['id']}/"
    listed = script.get("/api/tokens/")
    assert [token["name"] for token in listed.json()["results"]] == ["Second", "Command line"]
    assert made["token"] not in listed.text
    assert api.post("/api/tokens/", {"name": "x" * 101}).status_code == 400
    assert admin_api.delete(path).status_code == 404
    assert api.delete(path).status_code == 204
    assert script.get("/api/tokens/").status_code == 401
