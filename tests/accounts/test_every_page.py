"""The middleware, the error pages, and the manual of settings."""

import re
import runpy

import pytest
from django.conf import settings
from django.db import OperationalError, connection
from django.test import Client

from core.accounts import access


@pytest.mark.parametrize(
    ("path", "headers", "status", "said"),
    [
        ("/no-such-page/", {}, 404, "nothing of yours"),
        ("/settings/people/", {}, 403, "Only an admin"),
        ("/settings/?q=%00", {}, 400, "NUL"),
        ("/settings/", {"Host": "unlisted.test"}, 400, "READYROOM_ALLOWED_HOSTS"),
    ],
)
def test_an_error_is_a_page_for_people_and_json_for_htmx(web, path, headers, status, said):
    page = web.get(path, headers=headers)
    assert (page.status_code, page["Content-Type"]) == (status, "text/html; charset=utf-8")
    assert said in page.text
    assert "default-src 'none'" in page["Content-Security-Policy"]
    assert said in web.get(path, headers=headers | {"HX-Request": "true"}).json()["detail"]


def test_a_crash_shows_nothing_of_itself(web, monkeypatch):
    monkeypatch.setattr(access, "tokens_of", lambda user: {}["inner detail"])
    web.raise_request_exception = False
    page = web.get("/settings/tokens/")
    assert page.status_code == 500
    assert "logs/web.log" in page.text
    assert "inner detail" not in page.text


def test_with_the_database_away_pages_say_so(web):
    def away(*query):
        raise OperationalError

    with connection.execute_wrapper(away):
        answers = [web.get("/settings/"), web.get("/healthz"), Client().get("/enter/abc/")]
    assert {(each.status_code, "database does not answer" in each.text) for each in answers} == {(503, True)}


def test_a_stale_form_is_explained(db):
    page = Client(enforce_csrf_checks=True).post("/sign-in/")
    assert page.status_code == 403
    assert "The form has expired" in page.text


def test_htmx_is_sent_to_sign_in_as_a_whole_page(client, db):
    answer = client.get("/settings/", headers={"HX-Request": "true", "HX-Current-URL": "/runs/"})
    assert answer["HX-Redirect"] == "/sign-in/?next=/runs/"


@pytest.mark.parametrize("secure", [False, True])
def test_cookies_are_secure_over_https(client, db, secure):
    assert bool(client.get("/sign-in/", secure=secure).cookies[settings.CSRF_COOKIE_NAME]["secure"]) == secure


def settings_with(monkeypatch, name, value):
    monkeypatch.setenv(f"READYROOM_{name}", value)
    return runpy.run_path(settings.BASE_DIR / "core/config/settings.py")


@pytest.mark.parametrize(
    ("name", "value"),
    [("MAX_RUN_SECONDS", "6h"), ("MAX_STEPS", "1,000"), ("MAX_CONTAINERS", "0"), ("SANDBOX_CPUS", "nan")],
)
def test_a_bad_number_stops_the_start_by_name(monkeypatch, name, value):
    with pytest.raises(SystemExit, match=f"READYROOM_{name} is '{value}'"):
        settings_with(monkeypatch, name, value)


def test_hosts_as_people_write_them(monkeypatch):
    read = settings_with(monkeypatch, "ALLOWED_HOSTS", "https://room.test/, box:8443 [fd00::1]")
    assert read["ALLOWED_HOSTS"][3:] == ["room.test", "box", "[fd00::1]"]


def test_every_variable_is_in_the_manual():
    def named(*paths):
        text = "".join((settings.BASE_DIR / path).read_text() for path in paths)
        return set(re.findall(r"\b(?:READYROOM_\w*[A-Z]|[A-Z_]+_(?:API_KEY|BASE_URL))\b", text))

    read = named("core/config/settings.py", "core/launcher/environment.py", "run", ".env.example")
    assert "READYROOM_PORT" in read
    assert not (read | named("core/catalog/model_names.py")) - named("docs/configuration.md")
