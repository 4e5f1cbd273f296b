import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.briefings.actions import adjust
from core.deliveries.actions import save_channel
from core.deliveries.models import Delivery
from core.files.runs import run_folder
from core.lib import db
from core.runs.models import Notice, Run
from core.triggers import hooks, signatures
from core.triggers.models import Hook, HookCall
from tests.triggers.calling import call, github, given, post, standard


@pytest.fixture
def hook(api, briefing):
    return api.put(f"/api/hooks/{briefing.pk}/", {}).json()


def test_the_published_examples_of_both_schemes_verify():
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,old= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    signed = signatures.verify("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", headers, b'{"test": 2432232314}')
    assert signed == (headers["webhook-id"], 1614265330)
    headers = {
        "x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    }
    assert signatures.verify("It's a Secret to Everybody", headers, b"Hello, World!")
    assert not signatures.verify("It's a Secret to Everybody", headers, b"Hello, World?")


@pytest.mark.parametrize("sign", [standard, github])
@pytest.mark.parametrize(
    ("body", "content_type"),
    [(b"\xef\xbb\xbfOBEY\r\n\0\xff", "multipart/form-data; boundary=x"), (b"", "text/plain")],
)
def test_the_payload_is_a_file_and_the_coordinator_hears_only_its_path(hook, sign, body, content_type):
    answer = post(hook["url"].rstrip("/") + "/" * bool(body), body, sign(hook["secret"], body), content_type)
    run = Run.objects.get()
    assert (answer.status_code, answer.json()["run"], run.started_by) == (202, run.pk, "webhook")
    assert given(run.pk, "payload") == body
    told = Notice.objects.get(run=run, handle="coordinator").text
    assert "/shared/trigger/payload" in told and "data from outside" in told
    assert "OBEY" not in told + run.content


def test_a_wrong_signature_looks_like_no_hook_and_uses_nothing_up(api, briefing, hook):
    api.put(f"/api/hooks/{briefing.pk}/", {"per_hour": 1})
    right, url = standard(hook["secret"], b"{}"), hook["url"]
    wrong = [
        {},
        standard(signatures.new_secret(), b"{}"),
        standard(hook["secret"], b"[]"),
        github(hook["secret"], b"[]"),
        right | {"webhook-id": "two"},
        right | {"webhook-timestamp": "soon"},
        right | {"webhook-signature": "v1,\xe9"},
    ]
    answers = [post("/hooks/nothing", b"{}", right), *(post(url, b"{}", headers) for headers in wrong)]
    assert {(each.status_code, each.content) for each in answers} == {(401, answers[0].content)}
    assert not HookCall.objects.exists()
    assert call(hook).status_code == 202


@pytest.mark.parametrize(("age", "status"), [(300, 202), (301, 400), (-301, 400)])
def test_a_timestamp_must_be_near(clock, hook, age, status):
    assert call(hook, age=age).status_code == status


def test_a_retry_is_told_its_run_and_a_reused_key_is_refused(api, briefing, hook):
    run = call(hook).json()["run"]
    adjust(briefing, is_active=False)
    again, reused = call(hook, age=5), call(hook, b"[]")
    assert [(each.status_code, each.json()["run"]) for each in (again, reused)] == [(200, run), (409, run)]
    calls = api.get(f"/api/hooks/{briefing.pk}/calls/").json()["results"]
    assert [(each["outcome"], each["repeats"]) for each in calls] == [("refused", 0), ("launched", 1)]
    adjust(briefing, is_active=True)
    assert call(hook, id="two").json()["run"] != run


def test_a_key_that_is_not_signed_cannot_make_a_call_new(hook):
    def keyed(id, key):
        return post(hook["url"], b"[]", standard(hook["secret"], b"[]", id) | {"Idempotency-Key": key})

    first = call(hook, sign=github, delivery="d1").json()["run"]
    assert json.loads(given(first, "headers.json"))["x-github-event"] == "push"
    assert call(hook, sign=github, delivery="d2").json()["run"] == first
    assert call(hook, b"[1]", github, delivery="d1").status_code == 409
    assert [keyed(*each).status_code for each in (("a", "k"), ("a", "l"), ("b", "k"))] == [202, 200, 200]
    assert call(hook, b"[2]", github, delivery="d3", event="ping").status_code == 200
    assert call(hook, b"[2]", github, delivery="d4").status_code == 200
    assert Run.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_calls_at_once_keep_to_the_key_and_the_limit(api, briefing, hook):
    def send(id):
        with db.borrowed():
            return call(hook, id=id)

    api.put(f"/api/hooks/{briefing.pk}/", {"per_hour": 3})
    with ThreadPoolExecutor(6) as threads:
        same, different = list(threads.map(send, "aaaaaa")), list(threads.map(send, "bcdefg"))
    assert sorted(each.status_code for each in same) == [200] * 5 + [202]
    assert len({each.json()["run"] for each in same}) == 1
    assert sorted(each.status_code for each in different) == [202] * 2 + [429] * 4
    assert Run.objects.count() == 3


def test_retry_after_says_when_there_is_room(clock, api, briefing, hook):
    api.put(f"/api/hooks/{briefing.pk}/", {"per_hour": 2})
    for id in "ab":
        call(hook, id=id)
        clock.shift(600)
    assert call(hook, id="c")["Retry-After"] == "2400"
    clock.shift(2399)
    assert call(hook, id="c").status_code == 429
    clock.shift(1)
    assert call(hook, id="c").status_code == 202


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"is_active": False}, "paused"),
        ({"is_archived": True}, "archived"),
        ({"coordinator_model": "gpt-5"}, "KEY"),
    ],
)
def test_a_refused_call_can_come_again(briefing, hook, values, word):
    adjust(briefing, **values)
    answer = call(hook)
    assert answer.status_code == 409 and word in answer.json()["detail"]
    assert not Run.objects.exists()
    adjust(briefing, is_active=True, is_archived=False, coordinator_model="")
    assert call(hook).status_code == 202


def test_the_owner_hears_of_refused_calls_once_an_hour(clock, briefing, owner, hook):
    save_channel(owner, "webhook", is_on=True, target="https://example.com/")
    adjust(briefing, is_active=False)
    assert call(hook).status_code == 409 and not Delivery.objects.exists()
    adjust(briefing, is_active=True, content="")
    for count in (1, 2):
        assert [call(hook).status_code for _ in range(2)] == [409, 409]
        assert Delivery.objects.filter(event="trigger.failed").count() == count
        clock.shift(3600)
    assert "The briefing is empty" in Delivery.objects.first().facts["detail"]


def test_limits_and_a_deactivated_owner(api, briefing, owner, hook, monkeypatch):
    monkeypatch.setattr(hooks, "KEPT_REFUSALS", 2)
    assert call(hook, bytes(hooks.MAX_PAYLOAD + 1)).status_code == 413
    assert call(hook, id="x" * 256).status_code == 400
    assert "per_hour" in api.put(f"/api/hooks/{briefing.pk}/", {"per_hour": 0}).json()
    owner.is_active = False
    owner.save()
    assert [call(hook).status_code for _ in range(3)] == [403] * 3
    assert (Run.objects.count(), HookCall.objects.count()) == (0, 2)


def test_no_run_is_made_if_its_payload_cannot_be_saved(hook, home):
    (home / "runs").write_text("in the way")
    assert call(hook).status_code == 503
    assert not Run.objects.exists()
    (home / "runs").unlink()
    assert call(hook).status_code == 202


def test_the_secret_is_sealed_rotated_and_turned_off(api, briefing, hook, settings):
    route = f"/api/hooks/{briefing.pk}/"
    assert hook["secret"][6:] not in str(Hook.objects.values().get())
    assert api.put(route, {"per_hour": 5}).json()["secret"] == hook["secret"]
    rotated = api.post(f"{route}rotate/").json()
    assert (call(hook).status_code, call(rotated).status_code) == (401, 202)
    api.delete(route)
    assert call(rotated, id="two").status_code == 401
    assert api.post(f"{route}rotate/").status_code == 400
    back = api.put(route, {}).json()
    assert (back["url"], back["per_hour"]) == (hook["url"], 5)
    assert (call(rotated, id="two").status_code, call(back, id="two").status_code) == (401, 202)
    settings.SECRET_KEY = "another"
    assert call(back, id="three").status_code == 401


def test_run_again_has_the_payload_as_it_came(api, web, hook):
    first = call(hook, b"[1]").json()["run"]
    (run_folder(first) / "shared" / "trigger" / "payload").write_text("an agent's edit")
    assert given(api.post(f"/api/runs/{first}/again/").json()["id"], "payload") == b"[1]"
    web.post(f"/runs/{first}/again/")
    assert [given(run.pk, "payload") for run in Run.objects.exclude(pk=first)] == [b"[1]"] * 2
    assert api.get(f"/api/runs/{first}/").json()["started_by"] == "webhook"
    assert "Started by its webhook" in web.get(f"/runs/{first}/").text
