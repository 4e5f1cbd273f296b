"""What the owner is told of a schedule: in the editor, on Schedules and Home, and in notifications."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.board.actions import post_as_agent
from core.briefings import actions as briefings
from core.deliveries import outbox
from core.deliveries.models import Channel, Delivery
from core.runs import actions as runs
from core.runs.models import COORDINATOR, HUMAN, Run
from core.runs.state import locked
from core.schedules import firing
from core.schedules.models import Schedule, ScheduleChange
from core.triggers.models import Hook, Watch
from tests.schedules.clock import at, next_of, scheduled
from tests.schedules.test_coordinator import manage
from tests.web.fixtures import complete, started

HOURLY = "0 * * * *"


@pytest.fixture
def channel(clock, owner):
    return Channel.objects.create(owner=owner, kind="email", is_on=True)


def ask(run):
    with locked(run.pk) as held:
        post_as_agent(held, COORDINATOR, "ask", "Which shop?", [HUMAN], wait=True)


def told(event):
    return Delivery.objects.get(event=event).facts["detail"]


def failing(owner):
    briefing = scheduled(owner, HOURLY, coordinator_model="openai:gpt-5")
    for hour in ("09", "10", "11"):
        firing.tick(at(f"03-01 {hour}:00"))
    assert next_of(briefing) is None
    return briefing


def test_resume_in_the_editor_saves_first_and_resumes_nothing_that_was_refused(clock, owner, web):
    briefing = failing(owner)
    url, typed = f"/briefings/{briefing.pk}/", {"title": "News", "content": "Mended.", "resume": ""}
    assert 'name="resume"' in web.get(url).text
    assert web.get(url).context["reading"].times == []
    assert web.post(url, typed | {"schedule_text": "zebra"}).status_code == 400
    assert next_of(briefing) is None
    assert web.post(url, typed).json()["said"] == "Saved as version 2, and resumed."
    briefing.refresh_from_db()
    assert (briefing.content, next_of(briefing)) == ("Mended.", at("03-01 09:00"))


def test_resuming_with_a_new_schedule_starts_the_count_again(clock, owner):
    briefing = failing(owner)
    clock.move_to(at("03-01 11:10"))
    briefings.change(briefing, {"schedule_text": "30 * * * *", "is_active": True})
    firing.tick(at("03-01 11:30"))
    assert next_of(briefing) == at("03-01 12:30")


def test_a_pause_that_outlives_the_schedule_shows_and_can_be_lifted(clock, owner, web):
    briefing = scheduled(owner, HOURLY, is_active=False)
    Hook.objects.create(briefing=briefing, slug="hook", sealed_key="sealed")
    briefings.change(briefing, {"schedule_text": ""})
    url = f"/briefings/{briefing.pk}/"
    for words in ("The briefing is paused", "refuses calls until you resume", 'name="resume"'):
        assert words in web.get(url).text
    assert "Paused" in web.get("/briefings/").text
    web.post(url, {"title": "News", "content": briefing.content, "resume": ""})
    assert "Its webhook</a> is on." in web.get(url).text


@pytest.mark.parametrize("event", ["run.completed", "run.failed"])
def test_a_schedule_that_a_coordinator_ends_is_told_and_listed(channel, owner, web, event):
    briefing = scheduled(owner, HOURLY)
    run = started(briefing)
    manage(run, "daily at 9")
    manage(run, "off")
    if event == "run.completed":
        complete(run, "Stable.")
    else:
        runs.fail(run.pk, "Out of steps.")
    assert f"from “{HOURLY}” to “daily at 9”, then removed the schedule “daily at 9”" in told(event)
    assert web.get("/schedules/").text.count("removed the schedule “daily at 9”") == 1
    web.post(f"/schedules/changes/{ScheduleChange.objects.first().pk}/undo/")
    assert "Ended by a coordinator" not in web.get("/schedules/").text


def test_a_question_that_holds_up_a_schedule_is_named_as_the_cause(channel, owner, web):
    briefing = scheduled(owner, HOURLY)
    ask(run := started(briefing))
    firing.tick(at("03-01 09:00"))
    assert briefing.slots.get().detail == f"Run {run.pk} was waiting for your answer."
    assert f'/runs/{run.pk}/">Run {run.pk}</a> waits for your answer' in web.get("/schedules/").text
    assert "schedule starts no other run" in told("run.asked")
    assert "Holds up its schedule" in web.get("/").text
    briefings.adjust(briefing, is_active=False)
    assert "Holds up its schedule" not in web.get("/").text


def test_missed_times_have_a_line_and_are_told_with_the_next_run(channel, owner, web):
    scheduled(owner, HOURLY)
    firing.tick(at("03-01 11:00"))
    complete(Run.objects.get(), "Done.")
    missed = "2 times were missed while the scheduler was not running."
    assert told("run.completed") == missed
    assert f"{missed}</p>" in web.get("/schedules/").text


def test_a_full_day_shows_single_runs_first_and_counts_the_rest(clock, owner, web):
    Watch.objects.create(briefing=scheduled(owner, HOURLY, title="Watch"), source="folder", target="/data")
    for _ in range(6):
        scheduled(owner, HOURLY)
    scheduled(owner, "0 23 * * *", title="Nightly")
    answer = web.get("/schedules/")
    day = answer.context["week"][1]
    assert [entry.briefing.title for entry in day.shown] == ["Nightly", *["News"] * 5]
    assert [entry.briefing.title for entry in day.folded] == ["News", "Watch"]
    assert "2 more" in answer.text
    assert "24 checks" in answer.text


def test_home_shows_the_next_times(clock, owner, other, web):
    for hour in range(15, 9, -1):
        scheduled(owner, f"0 {hour} * * *")
    scheduled(owner, HOURLY, is_active=False)
    scheduled(other, HOURLY)
    answer = web.get("/")
    assert [each.next_at.hour for each in answer.context["coming"]] == [10, 11, 12, 13, 14]
    assert f'id="coming-{Schedule.objects.get(text="0 10 * * *").pk}"' in answer.text


def test_home_and_the_editor_show_a_watch_until_a_check_works(clock, owner, web):
    briefing = scheduled(owner, HOURLY)
    watch = Watch.objects.create(briefing=briefing, source="folder", target="/data/in")
    pages = ("/", f"/briefings/{briefing.pk}/")
    for outcome, is_shown in [("failed", True), ("checking", True), ("unchanged", False)]:
        watch.checks.create(outcome=outcome, detail="No such folder." * (outcome == "failed"))
        assert ["No such folder." in web.get(path).text for path in pages] == [is_shown] * 2


def test_home_shows_a_channel_while_it_keeps_failing(clock, channel, owner, web):
    def attempt(trouble):
        clock.move_to(max(timezone.now(), Delivery.objects.get().due_at))
        outbox.record(outbox.claim("host", lambda *_: ""), trouble)
        return "It answered 503." in web.get("/").text

    complete(started(scheduled(owner, "")), "Done.")
    busy = outbox.Undelivered("It answered 503.", may_pass=True)
    assert [attempt(trouble) for trouble in (busy, busy, busy, None)] == [False, False, True, False]


def test_home_takes_no_more_queries_for_more_troubles(channel, owner, web):
    def count():
        briefing = scheduled(owner, HOURLY)
        Watch.objects.create(briefing=briefing, source="folder").checks.create(outcome="failed")
        ask(started(briefing))
        Delivery.objects.update(failures=3)
        web.get("/")  # which closes the days before
        with CaptureQueriesContext(connection) as queries:
            web.get("/")
        return len(queries)

    assert count() == count()
