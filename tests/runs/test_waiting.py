from datetime import timedelta

import pytest
from django.utils import timezone

from agent_tools.shapes import ToolUse
from core.board import tools
from core.board.actions import post_as_person
from core.runs import actions, attempts, clocks, inbox, specialists
from core.runs.models import Notice, Wait
from core.runs.state import change, locked
from tests.runs.conftest import fresh, start
from tests.web.fixtures import finish


def block(specialist, name="post_message", **args):
    with locked(specialist.run_id) as run:
        tools.use(run, specialist.handle, ToolUse(key=name, name=name, args=args))
        assert inbox.for_specialist(run, fresh(specialist), after=2**62) is None


def ask(specialist, to):
    block(specialist, message="Well?", to=to, wait_for_reply=True)


def tick(seconds, *rows):
    now = timezone.now()
    for row in rows:
        change(row, counted_at=now - timedelta(seconds=seconds))
    clocks.tick(now)
    return [fresh(row).seconds_used for row in rows]


def last_told(specialist):
    return Notice.objects.filter(handle=specialist.handle).last().text


def test_a_run_waits_only_when_nothing_can_go_on_without_the_person(run, specialist, attempt):
    busy = specialists.dispatch(run.pk, "b", "generalist", "Work.")
    ask(specialist, "human")
    assert fresh(run).status == "running"
    finish(busy, "Done.")
    assert fresh(run).status == "waiting"
    attempts.suspend(attempt)
    post_as_person(run.pk, run.owner, "Yes.", reply_to=1)
    assert (fresh(run).status, fresh(specialist).status) == ("running", "pending")


def test_time_counts_while_working_but_not_while_waiting_or_down(run, specialist, attempt):
    assert tick(2, run, specialist) == [2, 2]
    assert tick(86_400, run, specialist) == [2 + clocks.LONGEST_TICK] * 2
    ask(specialist, "human")
    assert tick(2, run, specialist) == [2 + clocks.LONGEST_TICK] * 2


def test_a_run_that_is_out_of_time_says_so_and_ends_its_specialists(run, specialist, attempt, settings):
    settings.MAX_RUN_SECONDS = 3
    tick(2, run)
    assert run.status == "running"
    tick(2, run)
    assert (run.status, fresh(specialist).status) == ("failed", "cancelled") and fresh(attempt).ended_at
    assert run.error_message == "Out of time: a run may work for 3 s (READYROOM_MAX_RUN_SECONDS)."


def test_time_in_the_queue_or_without_sandboxes_does_not_count(run, specialist):
    assert tick(2, run) == [0]
    start(specialist)
    clocks.tick(timezone.now() + timedelta(seconds=2), held_up=True)
    assert (fresh(run).seconds_used, fresh(specialist).seconds_used) == (0, 0)


def test_one_reply_frees_an_agent_that_asked_and_then_slept(run, specialist, attempt):
    ask(specialist, "human")
    block(specialist, "read_messages", wait_seconds=60)
    post_as_person(run.pk, run.owner, "Yes.", reply_to=1)
    assert not Wait.objects.filter(ended_at=None).exists()


@pytest.mark.parametrize("report_first", [False, True])
def test_a_sleeping_coordinator_hears_the_last_report(run, specialist, report_first):
    steps = [
        lambda: tools.use(
            run, "coordinator", ToolUse(key="k", name="read_messages", args={"wait_seconds": 99})
        ),
        lambda: finish(specialist, "Done."),
    ]
    for step in reversed(steps) if report_first else steps:
        step()
    assert inbox.for_coordinator(run, 0, eager=False, room=999).text.endswith("Done.")


def test_continuing_a_stopped_run_is_not_taken_for_an_answer(run, specialist, attempt):
    ask(specialist, "human")
    actions.cancel(run.pk)
    actions.resume(run.pk)
    assert last_told(specialist).endswith(actions.UNANSWERED)


def test_a_wait_runs_out(run, specialist, attempt):
    block(specialist, "read_messages", wait_seconds=60)
    clocks.tick(timezone.now())
    assert fresh(specialist).blocked_at
    clocks.tick(timezone.now() + timedelta(seconds=60))
    assert fresh(specialist).blocked_at is None and last_told(specialist).startswith("No message came")


def test_a_circle_of_waits_is_broken(run):
    team = [specialists.dispatch(run.pk, key, "generalist", "Work.") for key in "abc"]
    for each in team:
        start(each)
    # In this order nobody is asked by the one whose answer they wait for.
    for each, to in zip(team, ["generalist-2", "generalist-3", "generalist-1"], strict=True):
        ask(each, to)
    assert Wait.objects.filter(ended_at=None).count() == 3
    with locked(run.pk) as held:
        inbox.for_specialist(held, fresh(team[0]), after=2**62)
    assert last_told(team[2]).startswith("No answer is coming")


def test_nobody_waits_for_a_specialist_that_has_finished(run, specialist, attempt):
    other = specialists.dispatch(run.pk, "b", "generalist", "Work.")
    ask(specialist, other.handle)
    finish(other, "Done.")
    assert fresh(specialist).blocked_at is None
    assert last_told(specialist) == "generalist-2 has finished without answering you."
