"""What makes a delivery, and what does not."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from agent_tools.shapes import ToolUse
from core.accounts.actions import set_standing
from core.board import tools
from core.board.actions import post_as_person
from core.briefings.actions import adjust
from core.briefings.models import Briefing
from core.conversations.actions import conversation_with
from core.deliveries import lookout, outbox
from core.deliveries.actions import save_channel
from core.deliveries.models import Delivery
from core.runs import actions, clocks, guests, specialists
from core.runs.models import Notice
from core.runs.state import locked
from core.schedules import firing, pulse
from core.tasks.sweep import Sweep
from tests.deliveries.sweeping import states, sweep
from tests.schedules.clock import at, scheduled
from tests.web.fixtures import ask, complete, started, web_client

pytestmark = pytest.mark.usefixtures("clock", "secret")


def test_each_ending_is_sent_once_to_each_channel_as_it_was(run, receiver, smtp, by_mail, clock):
    actions.fail(run.pk, "Out of steps.")
    actions.fail(run.pk, "Out of steps.")
    for why in ("Out of time.", None):
        clock.shift(1)
        actions.resume(run.pk)
        actions.fail(run.pk, why) if why else complete(run, "There are **12**.")
    sweep()
    sweep()
    said = [(event["type"], event["data"]["detail"] or event["data"]["text"]) for event in receiver.events]
    assert said == [
        ("run.failed", "Out of steps."),
        ("run.failed", "Out of time."),
        ("run.completed", "There are **12**."),
    ]
    assert [mail["Subject"].split(":")[0] for mail in smtp.mails] == ["Failed", "Failed", "Report"]


def test_it_is_owed_by_the_transaction_that_ends_the_run(run):
    with transaction.atomic():
        complete(run, "Done.")
        assert states() == ["pending"]
        transaction.set_rollback(True)
    assert states() == []


def test_a_guests_report_is_sent(owner, receiver):
    guests.register(owner, guests.Work("Elsewhere"), guests.Outcome(report="Done."))
    sweep()
    assert receiver.types == ["run.completed"]


def test_stopped_runs_conversations_and_other_peoples_runs_send_nothing(run, owner, other):
    actions.cancel(run.pk)
    talk = conversation_with(owner, "generalist").run
    ask(talk.agent_runs.create(key="a", handle="generalist-1", definition={}), "Which?")
    actions.fail(talk.pk, "Broken.")
    complete(started(Briefing.objects.create(owner=other, title="Theirs", content="Go.")), "Done.")
    assert states() == []


def test_only_the_chosen_topics_are_sent(owner, briefing, receiver):
    actions.fail(started(briefing).pk, "Before the change.")
    save_channel(owner, "webhook", topics=["report"])
    actions.fail(started(briefing).pk, "After it.")
    complete(started(briefing), "Done.")
    sweep()
    assert (receiver.types, states()) == (["run.completed"], ["dropped", "sent"])


def test_a_deactivated_account_is_sent_nothing(owner, other, run, receiver):
    complete(run, "Done.")
    set_standing(owner, active=False)
    sweep()
    assert (receiver.types, states()) == ([], ["dropped"])


def test_a_question_goes_out_unless_it_was_answered_first(owner, specialist, receiver):
    first = ask(specialist, "Which year?")
    post_as_person(specialist.run_id, owner, "This one.", reply_to=first.number)
    second = ask(specialist, "Which shop?")
    sweep()
    ((kind, data),) = [(event["type"], event["data"]) for event in receiver.events]
    assert (kind, data["text"], data["message"]) == ("run.asked", "Which shop?", second.number)
    assert states() == ["dropped", "sent"]


def test_a_question_that_is_waited_for_again_and_again_goes_out_once(specialist, receiver, clock):
    def use(key, name, **args):
        with locked(specialist.run_id) as run:
            tools.use(run, specialist.handle, ToolUse(key=key, name=name, args=args))

    def run_out():
        clock.shift(6)
        clocks.tick(timezone.now())
        Notice.objects.update(handed_over=True)

    use("a", "post_message", message="Which year?", to="human")
    use("b", "read_messages", wait_seconds=5)
    run_out()
    sweep()
    assert states() == ["dropped"]
    for key in "cd":
        use(key, "read_messages", wait_seconds=5)
        sweep()
        run_out()
    assert (receiver.types, states()) == (["run.asked"], ["sent"])


def test_a_run_is_overdue_once_even_if_it_never_began(briefing, receiver, clock):
    actions.launch(briefing)
    for minutes, sent in ((59, 0), (1, 1), (600, 1)):
        clock.shift(timedelta(minutes=minutes))
        sweep()
        assert receiver.types == ["run.overdue"] * sent
    assert "since Mar 1 at 08:30 UTC" in receiver.events[0]["data"]["detail"]


def test_waiting_for_the_person_does_not_make_a_run_overdue(owner, specialist, receiver, clock):
    save_channel(owner, "webhook", topics=["overdue"], overdue_minutes=10)
    specialist.run.agent_runs.update(blocked_at=timezone.now())
    ask(specialist, "Which year?")
    clock.shift(timedelta(hours=9))
    sweep()
    post_as_person(specialist.run_id, owner, "This one.", reply_to=1)
    for minutes, sent in ((9, 0), (1, 1)):
        clock.shift(timedelta(minutes=minutes))
        sweep()
        assert receiver.types == ["run.overdue"] * sent


def test_a_slot_that_no_tick_fires_is_overdue(owner, receiver, clock, web):
    briefing = scheduled(owner, "every day at 9am")
    for time, sent in (("09:01", 0), ("09:02:01", 0), ("09:03:01", 1), ("12:00", 1)):
        clock.move_to(at(f"03-01 {time}"))
        sweep()
        assert receiver.types == ["schedule.overdue"] * sent
    assert receiver.events[0]["data"]["url"] == f"https://room.example/briefings/{briefing.pk}/"
    assert "and has not started" in web.get("/").text


def test_a_slot_that_fires_right_after_downtime_is_not_called_overdue(owner, receiver, clock):
    scheduled(owner, "every day at 9am")
    clock.move_to(at("03-01 15:00"))
    sweep()
    firing.tick(timezone.now())
    clock.shift(61)
    sweep()
    assert (receiver.types, states()) == ([], ["dropped"])


def test_a_new_worker_gives_beat_time_before_it_writes_of_a_late_slot(owner, clock):
    scheduled(owner, "every day at 9am")
    clock.move_to(at("03-01 15:00"))
    worker = Sweep()
    for written in ([], ["pending"]):
        worker._look_out()
        assert states() == written
        clock.shift(61)


def test_word_of_a_late_slot_has_one_zone(owner, clock, monkeypatch):
    monkeypatch.setattr(lookout, "zone_of", lambda user: "America/New_York")
    scheduled(owner, "every day at 9am")
    pulse.record(timezone.now())
    clock.move_to(at("03-01 15:00"))
    sweep()
    detail = Delivery.objects.get().facts["detail"]
    assert "due on Mar 1 at 04:00 EST" in detail and "since Mar 1 at 03:30 EST" in detail


def test_a_slot_may_wait_in_the_queue_as_long_as_a_run_may_take(owner, receiver, clock):
    save_channel(owner, "webhook", topics=["overdue"])
    briefing = scheduled(owner, "every day at 9am", schedule_overlap="queue")
    specialist = specialists.dispatch(started(briefing).pk, "a", "generalist", "Go.")
    specialist.run.agent_runs.update(blocked_at=timezone.now())
    ask(specialist, "Which?")
    for time, sent in (("09:00", 0), ("09:58", 0), ("09:59", 0), ("10:00", 0), ("10:01", 1)):
        clock.move_to(at(f"03-01 {time}"))
        firing.tick(timezone.now())
        sweep()
        assert receiver.types == ["schedule.overdue"] * sent


def failing_schedule(owner, clock):
    briefing = scheduled(owner, "every hour", content="")
    while Briefing.objects.get(pk=briefing.pk).is_active:
        clock.shift(timedelta(hours=1))
        firing.tick(timezone.now())
    return briefing


def test_slots_that_cannot_launch_and_the_pause_are_sent_and_shown(owner, receiver, clock, web):
    briefing = failing_schedule(owner, clock)
    sweep()
    assert receiver.types == ["schedule.failed"] * briefing.slots.count() + ["schedule.paused"]
    assert all("The briefing is empty" in event["data"]["detail"] for event in receiver.events)
    assert "paused itself" in web.get("/").text

    sent = len(receiver.events)
    clock.shift(timedelta(days=31))
    outbox.prune(timezone.now())
    sweep()
    assert (len(receiver.events), Delivery.objects.count()) == (sent, 0)
    adjust(briefing, is_active=True)
    assert "paused itself" not in web_client(owner).get("/").text


def test_turning_a_channel_on_sends_no_history(owner, run, clock):
    save_channel(owner, "webhook", is_on=False)
    complete(run, "Done.")
    failing_schedule(owner, clock)
    clock.shift(1)
    save_channel(owner, "webhook", is_on=True)
    sweep()
    assert states() == []
