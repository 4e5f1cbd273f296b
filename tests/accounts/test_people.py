import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from core.accounts import actions
from core.accounts.models import User
from tests.accounts.conftest import PASSWORD
from tests.web.fixtures import api_client, web_client


def change(web, user, what):
    return web.post(f"/settings/people/{user.pk}/", {"change": what}, follow=True)


def link_in(response):
    return re.search(r'id="secret" value="([^"]+)"', response.text)[1]


@pytest.mark.parametrize("admin", [False, True])
def test_an_invited_user_chooses_a_password(admin_web, client, admin):
    link = link_in(admin_web.post("/settings/people/", {"username": "zoë", "admin": admin}))
    assert link not in admin_web.get("/settings/people/").text
    assert client.post(link, {"new_password": PASSWORD, "again": PASSWORD}).url == "/"
    assert client.get("/settings/people/").status_code == (200 if admin else 403)


@pytest.mark.parametrize(
    ("name", "cause"), [("OTHER", "already a user"), ("a/b", "valid username"), (" ", "required")]
)
def test_a_refused_invitation_makes_nobody(admin_web, name, cause):
    assert cause in admin_web.post("/settings/people/", {"username": name}).text
    assert User.objects.count() == 1


def test_only_admins_manage_people(web, api, owner, other):
    refused = [
        web.get("/settings/people/"),
        web.post("/settings/people/", {"username": "new"}),
        change(web, owner, "promote"),
        change(web, other, "link"),
        api.get("/api/users/"),
        api.post("/api/users/", {"username": "new"}),
        api.patch(f"/api/users/{owner.pk}/", {"is_admin": True}),
        api.post(f"/api/users/{other.pk}/link/"),
    ]
    assert {(each.status_code, "Only an admin" in each.text) for each in refused} == {(403, True)}
    assert list(User.objects.order_by("id").values_list("is_superuser", flat=True)) == [False, True]


def test_deactivating_ends_every_way_in_even_after_reactivating(admin_web, member):
    browser, script, link = web_client(member), api_client(member), actions.invitation_path(member)
    change(admin_web, member, "deactivate")
    assert "Reactivate the account first" in change(admin_web, member, "link").text
    change(admin_web, member, "reactivate")
    assert browser.get("/settings/").status_code == 302
    assert script.get("/api/users/me/").status_code == 401
    assert Client().get(link).status_code == 410
    assert "do not match" in Client().post("/sign-in/", {"username": "owner", "password": PASSWORD}).text
    assert Client().get(link_in(change(admin_web, member, "link"))).status_code == 200


def test_the_last_admin_stays(admin_web, other, owner):
    for what in ("demote", "deactivate"):
        assert "is the last admin" in change(admin_web, other, what).text
    assert change(admin_web, other, "vanish").status_code == 400
    change(admin_web, owner, "promote")
    assert "other is no longer an admin" in change(admin_web, other, "demote").text
    assert User.objects.get(is_superuser=True) == User.objects.get(is_staff=True) == owner


def test_people_by_api(admin_api, other):
    made = admin_api.post("/api/users/", {"username": "new", "is_admin": True}).json()
    path = f"/api/users/{made['id']}/"
    again = admin_api.post(f"{path}link/").json()
    assert [Client().get(each["link"]).status_code for each in (made, again)] == [410, 200]
    # In a form, a boolean that is left out must not count as false.
    changed = admin_api.patch(path, {"is_active": "false"}, format="multipart").json()
    assert (changed["is_admin"], changed["is_active"]) == (True, False)
    assert [user["id"] for user in admin_api.get("/api/users/?is_active=true").json()["results"]] == [
        other.pk
    ]
    assert "last admin" in admin_api.patch(f"/api/users/{other.pk}/", {"is_admin": False}).json()["detail"]


@pytest.mark.parametrize("path", ["/settings/people/", "/settings/tokens/", "/settings/models/"])
def test_queries_do_not_grow_with_rows(admin_web, admin_api, other, standin, path):
    counts = []
    for names in ("a", "bcd"):
        for name in names:
            actions.add_user(name)
            actions.new_token(other)
            server = {"base_url": standin.url, "key": standin.key}
            assert admin_api.put(f"/api/model-sources/{name}/", server).status_code == 200
        with CaptureQueriesContext(connection) as queries:
            admin_web.get(path)
        counts.append(len(queries))
    assert counts[0] == counts[1]
