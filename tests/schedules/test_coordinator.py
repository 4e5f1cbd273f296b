"""`manage_schedule`, undoing it, and the previous run's report."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from agent_tools.shapes import ToolUse
from core.briefings import actions as briefings
from core.coordinator import previous, tools
from core.lib import db
from core.lib.errors import Refused
from core.runs import actions as runs
from core.runs import leases
from core.runs.models import Notice, Run
from core.runs.state import change, locked
from core.schedules import actions, coordinator, firing
from core.schedules.models import Schedule, ScheduleChange
from tests.schedules.clock import at, next_of, scheduled
from tests.web.fixtures import complete, started

DAILY = "every day at 9am"


def manage(run, text):
    """The same text is the same call."""
    call = ToolUse(key=text.encode().hex()[:100], name="manage_schedule", args={"schedule_text": text})
    with locked(run.pk) as held:
        return coordinator.use(held, call)


def text_of(briefing):
    briefing.refresh_from_db()
    return briefing.schedule_text


def test_a_change_is_made_once_shown_and_undone(owner, api, clock):
    briefing, bystander = scheduled(owner, "every other monday at 9am"), scheduled(owner, DAILY)
    rule, run = Schedule.objects.get(briefing=briefing).rule, started(briefing)
    answer = manage(run, "every day at 5pm")
    assert "Next: Mon 2027-03-01 17:00" in answer
    assert answer in run.messages.get().text
    assert (text_of(briefing), text_of(bystander)) == ("every day at 5pm", DAILY)

    clock.shift(timedelta(days=7))
    assert api.post(f"/api/schedules/{briefing.pk}/undo/").status_code == 204
    assert manage(run, "every day at 5pm") == answer, "The same call, after a crash."
    assert (Schedule.objects.get(briefing=briefing).rule, next_of(briefing)) == (rule, at("03-15 09:00"))
    assert api.get(f"/api/schedules/{briefing.pk}/changes/").json()["results"][0]["stands"] is False
    assert api.post(f"/api/schedules/{briefing.pk}/undo/").status_code == 400


def test_changes_are_undone_from_the_last_and_never_over_the_owners(owner, clock):
    briefing = scheduled(owner, "")
    run = started(briefing)
    for text in (DAILY, "Off", "every day at 5pm"):
        manage(run, text)
    last, middle, first = ScheduleChange.objects.all()
    with pytest.raises(Refused):
        actions.undo(first)
    actions.undo(last)
    assert not Schedule.objects.exists()
    actions.undo(middle)
    assert text_of(briefing) == DAILY
    briefings.change(briefing, {"schedule_text": "every day at 6am"})
    with pytest.raises(Refused):
        actions.undo(first)


@pytest.mark.parametrize(
    ("floor", "text", "cause"),
    [
        (60, "every 30 minutes", "60 minutes"),
        (60, "0,5 9 1 * *", "60 minutes"),
        (60, "in 10 minutes", "60 minutes"),
        (None, "off", "does not let you"),
        (60, "at zebra", "zebra"),
        (60, " ", "Give a schedule"),
        (60, "x" * 501, "500"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_refused_changes_nothing(owner, clock, floor, text, cause):
    briefing = scheduled(owner, DAILY, schedule_floor_minutes=floor)
    with pytest.raises(Refused, match=cause):
        manage(started(briefing), text)
    assert (text_of(briefing), ScheduleChange.objects.count()) == (DAILY, 0)


@pytest.mark.parametrize(
    ("text", "expected"), [("every day at 9:05am", "03-02 09:05"), ("0 * * * *", "03-01 10:00")]
)
def test_a_scheduled_run_cannot_bring_the_next_one_within_the_floor(owner, clock, text, expected):
    briefing = scheduled(owner, DAILY)
    clock.move_to(at("03-01 09:00:02"))
    firing.tick(timezone.now())
    manage(Run.objects.get(), text)
    briefings.change(briefing, {"title": "Renamed"})
    assert next_of(briefing) == at(expected)


def test_the_floor_counts_from_when_a_late_run_began(owner, clock):
    briefing = scheduled(owner, DAILY)
    clock.move_to(at("03-01 15:00"))
    firing.tick(timezone.now())
    with pytest.raises(Refused, match="60 minutes"):
        manage(Run.objects.get(), "in 1 minute")
    manage(Run.objects.get(), "hourly at :05")
    assert next_of(briefing) == at("03-01 16:05")


def test_another_run_cannot_bring_two_scheduled_ones_within_the_floor(owner, clock):
    briefing = scheduled(owner, DAILY)
    clock.move_to(at("03-01 09:00"))
    firing.tick(timezone.now())
    manage(started(briefing), "hourly at :05")
    assert next_of(briefing) == at("03-01 10:05")


@pytest.mark.django_db(transaction=True)
def test_a_briefing_is_deleted_while_its_coordinator_reschedules_it(owner):
    briefing = scheduled(owner, DAILY)
    run = started(briefing)

    def delete():
        with db.borrowed():
            briefings.delete(briefing)

    def is_waited_for():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    with ThreadPoolExecutor() as pool, locked(run.pk):
        deletion = pool.submit(delete)
        while not (deletion.done() or is_waited_for()):
            time.sleep(0.01)
        assert "17:00" in manage(run, "every day at 5pm")
    deletion.result()
    assert not Schedule.objects.exists()


def test_the_same_relative_words_set_a_new_time_once_theirs_has_come(owner, clock):
    briefing = scheduled(owner, "in 90 minutes")
    clock.move_to(at("03-01 10:00"))
    firing.tick(timezone.now())
    manage(Run.objects.get(), "in 90 minutes")
    assert next_of(briefing) == at("03-01 11:30")


def test_it_cannot_resume_what_was_paused_or_schedule_what_was_deleted(owner, clock):
    briefing = scheduled(owner, DAILY, is_active=False)
    run = started(briefing)
    assert "only the person can resume" in manage(run, "every day at 5pm")
    assert next_of(briefing) is None
    briefings.delete(briefing)
    with pytest.raises(Refused, match="deleted"):
        manage(run, DAILY)


def test_the_previous_report_is_the_last_completed_one_of_this_briefing(owner, briefing):
    def read(run, **more):
        return tools.use(run, ToolUse(key="k", name="read_report", args={"handle": "previous", **more}), 100)

    first = started(briefing)
    assert read(first) == previous.NONE
    complete(first, "Apples cost 3. " + "x" * 100 + " The end.")
    runs.fail(started(briefing).pk, "Broke.")
    complete(started(scheduled(owner, "")), "Of another briefing.")
    run = started(briefing)
    assert "Apples cost 3." in read(run)
    assert read(run, offset=100).endswith("The end.")


@pytest.mark.parametrize(
    ("content", "offered"),
    [
        ("Check the prices and tell me what changed.", True),
        ("What’s new on the site?", True),
        ("Compare with last week's report.", True),
        ("Write a new report on the last quarter.", False),
    ],
)
def test_a_briefing_that_looks_back_is_handed_it_once(owner, content, offered):
    briefing = scheduled(owner, "", content=content)
    complete(started(briefing), "Apples cost 3.")
    run = runs.launch(briefing)
    change(run, model="openai:gpt-5")
    leases.claim(run.pk)
    for _ in range(2):
        previous.offer(run, 1000)
    assert Notice.objects.filter(run=run, text__contains="Apples cost 3.").count() == offered
