from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from core.accounts import actions, throttle
from core.accounts.models import SignInLink, SignInTry
from tests.accounts.conftest import PASSWORD
from tests.web.fixtures import web_client

NEW = {"new_password": "quiet-otter-77", "again": "quiet-otter-77"}


def sign_in(client, name="owner", password=PASSWORD, address="127.0.0.1", **more):
    return client.post("/sign-in/", {"username": name, "password": password, **more}, REMOTE_ADDR=address)


def signed_in(client):
    return client.get("/settings/tokens/").status_code == 200


@pytest.mark.parametrize("name", ["owner", "Owner", " owner "])
def test_a_password_signs_in_and_leads_back(client, member, name):
    assert client.get("/settings/").url == "/sign-in/?next=/settings/"
    assert sign_in(client, name, next="/settings/").url == "/settings/"
    assert signed_in(client)
    assert client.get("/sign-out/").status_code == 405
    assert client.post("/sign-out/").url == "/sign-in/"
    assert not signed_in(client)


def test_it_leads_back_only_to_this_site(client, member):
    assert sign_in(client, next="https://example.com/").url == "/"


@pytest.mark.parametrize(("name", "password"), [("owner", "wrong"), ("nobody", PASSWORD), ("other", "!")])
def test_a_refusal_does_not_say_whether_the_user_exists(client, member, other, name, password):
    assert "That username and password do not match." in sign_in(client, name, password).text
    assert not signed_in(client)


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [("", "", "required"), ("a\0b", "x", "Null characters"), ("owner", "x" * 1001, "at most 1000")],
)
def test_unusable_input_is_named(client, member, name, password, cause):
    assert cause in sign_in(client, name, password).text


def test_tries_are_limited_by_name_until_they_grow_old(client, member):
    for number in range(throttle.PER_NAME):
        assert (
            sign_in(client, ["owner", "OWNER"][number % 2], "wrong", f"127.0.1.{number}").status_code == 200
        )
    refused = sign_in(client)
    assert refused.status_code == 429
    assert "Wait 15 min" in refused.text
    assert not signed_in(client)
    SignInTry.objects.update(created_at=F("created_at") - throttle.WINDOW)
    assert sign_in(client).status_code == 302


def test_tries_are_limited_by_address(client, member, monkeypatch):
    monkeypatch.setattr(throttle, "PER_ADDRESS", 3)
    assert [sign_in(client, name, "wrong").status_code for name in "abcd"] == [200, 200, 200, 429]
    assert sign_in(client, address="127.0.1.1").status_code == 302


def test_a_known_browser_is_not_locked_out_and_gains_nothing_on_other_names(client, member, other):
    sign_in(client)
    client.post("/sign-out/")
    for name in ["owner", "other"] * throttle.PER_NAME:
        sign_in(Client(), name, "wrong")
    assert sign_in(Client()).status_code == 429
    assert sign_in(client, "other").status_code == 429
    assert sign_in(client).status_code == 302


def test_a_link_signs_in_once_and_replaces_a_forgotten_password(client, member):
    elsewhere, path = web_client(member), actions.sign_in_path(member)
    assert client.get(path).url == "/welcome/"
    assert Client().get(path).status_code == 410
    assert client.post("/welcome/", NEW).url == "/"
    assert signed_in(client)
    assert not signed_in(elsewhere)
    assert sign_in(Client(), password=NEW["again"]).status_code == 302
    assert "Current password" in client.get("/welcome/").text


@pytest.mark.parametrize(
    ("make", "life"),
    [(actions.sign_in_path, timedelta(hours=12)), (actions.invitation_path, timedelta(days=7))],
)
def test_links_expire(client, member, make, life):
    path = make(member)
    SignInLink.objects.update(expires_at=F("expires_at") - life)
    response = client.get(path)
    assert response.status_code == 410
    assert "used or has expired" in response.text


def test_an_invitation_outlives_previews_and_slips_but_not_its_use(client, owner):
    replaced, path = actions.invitation_path(owner), actions.invitation_path(owner)
    assert client.get(replaced).status_code == 410
    assert client.get(path).status_code == 200
    assert "too common" in client.post(path, dict.fromkeys(NEW, "password")).text
    assert "differ" in client.post(path, NEW | {"again": "else"}).text
    assert not signed_in(client)
    assert client.post(path, NEW).url == "/"
    assert signed_in(client)
    assert Client().post(path, NEW).status_code == 410


def test_changing_a_password_takes_the_old_one_with_limited_tries(member):
    here = web_client(member)
    assert "required" in here.post("/settings/", NEW).text
    for _ in range(throttle.PER_NAME):
        assert "not your current" in here.post("/settings/", NEW | {"old_password": "wrong"}).text
    assert "Too many tries" in here.post("/settings/", NEW | {"old_password": PASSWORD}).text
    SignInTry.objects.all().delete()
    assert here.post("/settings/", NEW | {"old_password": PASSWORD}).url == "/settings/"
    member.refresh_from_db()
    assert member.check_password(NEW["again"])
    assert signed_in(here)
