import json
import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from core.catalog.model_names import PROVIDERS
from core.lib.errors import Refused
from core.schedules import understanding
from core.schedules.language import actions, asking
from core.schedules.phrases import NotUnderstood, parse
from core.schedules.readings import ScheduleReading
from core.schedules.understanding import confirmed, preview, reader
from tests.llm.providers.conftest import MODELS, every_api, in_turn, standin  # noqa: F401
from tests.phrases.conftest import BERLIN, NOW
from tests.support.standin import Call, Failure, Reply, Usage

GERMAN = "jeden Montag um neun"
ENGLISH = "every Monday at 09:00"


def answer(**args):
    return Reply(calls=[Call("answer", args)], usage=Usage(1000, 100))


@pytest.fixture
def model(standin, settings, monkeypatch):  # noqa: F811
    monkeypatch.setattr(asking, "SECONDS", 120)  # A busy machine is slow to import an SDK.
    settings.SCHEDULE_MODEL = "gpt"
    standin.script = lambda request: answer(schedule=ENGLISH)
    return standin


@every_api
def test_a_models_reading_counts_once_it_has_been_shown(api, model, owner, settings):
    settings.SCHEDULE_MODEL = MODELS[api]
    with pytest.raises(Refused, match="preview it first"):
        confirmed(owner, GERMAN, BERLIN, NOW)
    shown = preview(owner, GERMAN, BERLIN, NOW)
    assert (shown.rule, shown.by_model) == (parse(ENGLISH, BERLIN, NOW), MODELS[api])
    assert confirmed(owner, f" {GERMAN}\n", BERLIN, NOW) == shown
    assert preview(owner, GERMAN, BERLIN, NOW, ask_model=False) == shown
    [request] = model.requests
    assert (request.tools, [turn.text for turn in request.messages]) == (["answer"], [GERMAN])
    assert "Thursday 7 January 2027, in Europe/Berlin" in request.system
    reading = ScheduleReading.objects.get()
    assert (reading.input_tokens, reading.output_tokens) == (1000, 100)
    assert reading.cost is None if api == "chat" else reading.cost > Decimal(0)


def test_every_example_in_the_prompt_is_read():
    examples = [line[2:] for line in asking.PROMPT.read_text().splitlines() if line.startswith("- ")]
    assert len({parse(example, BERLIN, NOW) for example in examples}) == len(examples) > 10


def test_no_model_is_asked_where_none_is_needed_or_wanted(model, owner):
    assert preview(owner, ENGLISH, BERLIN, NOW).by_model == ""
    with pytest.raises(Refused, match="no 30 February"):
        preview(owner, "every Feb 30", BERLIN, NOW)
    with pytest.raises(NotUnderstood):
        preview(owner, GERMAN, BERLIN, NOW, ask_model=False)
    assert not model.requests


def test_a_reading_is_for_one_user_text_and_zone_and_not_for_long(model, owner, other):
    preview(owner, GERMAN, BERLIN, NOW)
    for user, text, zone in [
        (other, GERMAN, BERLIN),
        (owner, f"{GERMAN} Uhr", BERLIN),
        (owner, GERMAN, "UTC"),
    ]:
        with pytest.raises(Refused, match="preview it first"):
            confirmed(user, text, zone, NOW)
    ScheduleReading.objects.update(shown_at=F("shown_at") - understanding.FRESH)
    with pytest.raises(Refused, match="preview it first"):
        confirmed(owner, GERMAN, BERLIN, NOW)


def test_what_is_saved_is_what_was_shown(model, owner):
    model.script = lambda request: answer(schedule="in 10 minutes")
    shown = preview(owner, "gleich", BERLIN, NOW)
    assert confirmed(owner, "gleich", BERLIN, NOW + timedelta(minutes=5)) == shown
    with pytest.raises(Refused, match="in the past"):
        confirmed(owner, "gleich", BERLIN, NOW + timedelta(minutes=11))


def test_a_model_can_decline_and_is_not_asked_again(model, owner):
    model.script = lambda request: answer(schedule=ENGLISH, problem="It depends on the weather.")
    for _ in range(2):
        with pytest.raises(Refused, match=r"“unless”.*It depends on the weather"):
            preview(owner, "Mondays unless it rains", BERLIN, NOW)
    with pytest.raises(Refused):
        confirmed(owner, "Mondays unless it rains", BERLIN, NOW)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (answer(schedule="every day at 26:00"), "read it as “every day at 26:00”"),
        (answer(schedule=["Monday"]), "no usable answer"),
        (answer(schedule=ENGLISH, zone="Asia/Tokyo"), "no usable answer"),
        (Reply("Mondays at nine."), "no usable answer"),
    ],
)
def test_a_bad_answer_gets_one_more_try(model, owner, bad, cause):
    model.script = in_turn(bad, bad, bad, answer(schedule=ENGLISH))
    with pytest.raises(Refused, match=cause):
        preview(owner, GERMAN, BERLIN, NOW)
    assert preview(owner, GERMAN, BERLIN, NOW).rule == parse(ENGLISH, BERLIN, NOW)
    assert all(reading.input_tokens for reading in ScheduleReading.objects.all())


@pytest.mark.parametrize(
    ("failure", "cause"), [(Failure(401), "valid key"), (Failure(429, 60), "rate limited")]
)
def test_a_providers_failure_is_told_without_waiting(model, owner, failure, cause):
    model.script = lambda request: failure
    with pytest.raises(Refused, match=f"Not understood.*{cause}"):
        preview(owner, GERMAN, BERLIN, NOW)
    assert len(model.requests) == 1


@pytest.mark.django_db(transaction=True)
def test_a_slow_model_is_given_up_and_still_accounted_for(model, owner, monkeypatch):
    monkeypatch.setattr(asking, "SECONDS", 0.2)
    go, before = threading.Event(), set(threading.enumerate())
    model.script = lambda request: go.wait(60) and answer(schedule=ENGLISH)
    with pytest.raises(Refused, match="did not answer within"):
        preview(owner, GERMAN, BERLIN, NOW)
    assert connection.connection is None
    [thread] = [one for one in set(threading.enumerate()) - before if one.name == asking.THREAD]
    go.set()
    thread.join()
    reading = ScheduleReading.objects.get()
    assert (reading.input_tokens, reading.phrase) == (1000, "")


def test_each_user_has_so_many_readings_an_hour(model, owner, other):
    for _ in range(actions.PER_HOUR):
        actions.begin(owner, "x", BERLIN, NOW.date(), "gpt")
    with pytest.raises(Refused, match="Wait 60 min"):
        preview(owner, GERMAN, BERLIN, NOW)
    assert not model.requests
    assert preview(other, GERMAN, BERLIN, NOW).by_model
    ScheduleReading.objects.update(created_at=timezone.now() - actions.HOUR)
    assert preview(owner, GERMAN, BERLIN, NOW).by_model


@pytest.mark.parametrize(
    ("chosen", "default", "hosted", "expected"),
    [
        ("", "", [], ""),
        ("", "openai:qwen3:8b", [], "openai:qwen3:8b"),
        ("", "", ["anthropic"], "claude-haiku-5-5"),
        ("", "gemini-4-carbon", ["openai", "google"], "gemini-3.8-flash"),
        ("claude", "", ["openai"], "claude"),
        ("literal", "", ["openai"], ""),
    ],
)
def test_which_model_reads(settings, monkeypatch, chosen, default, hosted, expected):
    settings.SCHEDULE_MODEL, settings.DEFAULT_MODEL = chosen, default or "literal"
    for name in hosted:
        monkeypatch.delenv(PROVIDERS[name].url_variable)
        assert understanding.CHEAP[name] in PROVIDERS[name].suggested
    assert reader() == expected


def post(client, **body):
    return client.post("/api/schedules/preview/", json.dumps(body), content_type="application/json")


def test_the_api_reads_a_schedule_back(api, owner, model):
    given = {"timezone": "America/New_York", "after": "2027-11-06T12:00-04:00", "count": 2}
    assert post(api, text="daily at 1:15am", **given).json() == {
        "description": "Every day at 01:15 (America/New_York)",
        "next": ["2027-11-07T01:15:00-04:00", "2027-11-08T01:15:00-05:00"],
        "timezone": "America/New_York",
        "by_model": "",
    }
    owner.time_zone = "Asia/Tokyo"
    owner.save()
    assert post(api, text="in 1h", after="2027-01-07T12:00").json()["next"] == ["2027-01-07T13:00:00+09:00"]
    read = post(api, text=GERMAN).json()
    assert (read["by_model"], len(read["next"])) == ("gpt", 5)


@pytest.mark.parametrize(
    "body",
    [
        {"text": ""},
        {"text": "every Feb 30"},
        {"text": "x" * 100_000},
        {"text": "daily \ud83d"},
        {"timezone": "Mars/Olympus"},
        {"after": "soon"},
        {"after": "9999-12-31T23:00Z"},
        {"count": 0},
        {"count": 10**9},
    ],
    ids=lambda body: ascii(body)[:40],
)
def test_the_api_refuses_bad_input(api, body):
    assert post(api, **{"text": "daily"} | body).status_code == 400
