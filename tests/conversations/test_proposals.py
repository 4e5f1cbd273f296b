"""Nothing is done before the click, and the click does just what was shown."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agent_tools.propose_briefing import ProposeBriefing
from core.assistant import proposals
from core.assistant.models import Proposal
from core.briefings import actions as briefings
from core.briefings.models import Briefing
from core.conversations import actions
from core.lib.errors import Refused
from core.runs.models import Run
from core.schedules.models import Schedule
from tests.conversations.agent import Agent, said
from tests.web.fixtures import api_client


@pytest.fixture
def aide(owner, with_a_model):
    agent = Agent(owner)
    actions.post(agent.talk.pk, owner, "Set it up")
    agent.hear()
    return agent


def confirm(api, proposal):
    return api.post(f"/api/proposals/{proposal.pk}/confirm/")


def test_one_click_saves_and_launches_and_a_second_does_nothing(aide, api, owner):
    for _ in range(2):
        proposal = aide.propose("k", title="A [b](c)", content="Do it.", launch=True)
    assert (Proposal.objects.count(), Briefing.objects.count()) == (1, 0)
    first, second = confirm(api, proposal).json(), confirm(api, proposal).json()
    run = Run.objects.get(kind="briefing")
    assert first == second and (first["launched"], run.content) == (run.pk, "Do it.")
    assert f"[run {run.pk}: A \\[b\\](c)](/runs/{run.pk}/)" in said(aide.talk.run)[-1][1]
    assert api.post(f"/api/proposals/{proposal.pk}/decline/").status_code == 400

    aide.say("Proposed.")
    actions.post(aide.talk.pk, owner, "And?")
    assert aide.hear().startswith("[The person confirmed your proposal")


def test_a_declined_proposal_cannot_be_confirmed(aide, api):
    proposal = aide.propose(title="T", content="Do it.")
    api.post(f"/api/proposals/{proposal.pk}/decline/")
    assert "already declined" in confirm(api, proposal).json()["detail"]
    assert not Briefing.objects.exists()


def test_a_schedule_is_shown_in_plain_words_and_set_by_the_click(aide, api, briefing):
    proposal = aide.propose(briefing_id=briefing.pk, schedule="0 9 * * 1-5")
    assert proposal.verbs == "schedule" and "09:00" in proposal.reading
    assert Briefing.objects.get().schedule_text == ""
    assert confirm(api, proposal).status_code == 200
    assert Briefing.objects.get().schedule_text == "0 9 * * 1-5"
    confirm(api, aide.propose(briefing_id=briefing.pk, schedule="none"))
    assert Briefing.objects.get().schedule_text == ""


def test_what_was_edited_or_deleted_meanwhile_is_not_launched(aide, api, briefing):
    proposal = aide.propose(briefing_id=briefing.pk, launch=True)
    briefings.change(briefing, {"content": "Something else."})
    assert "edited since" in confirm(api, proposal).json()["detail"]
    briefings.delete(briefing)
    assert "deleted since" in confirm(api, proposal).json()["detail"]
    assert not Run.objects.filter(kind="briefing").exists()


def test_a_launch_that_is_refused_saves_nothing_and_can_be_tried_again(aide, api, settings):
    proposal = aide.propose(title="T", content="Do it.", launch=True)
    settings.DEFAULT_MODEL = "anthropic:claude-sonnet-4-5"
    assert "ANTHROPIC_API_KEY" in confirm(api, proposal).json()["detail"]
    assert (Briefing.objects.count(), Proposal.objects.get().state) == (0, "open")


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"content": "Do it."}, "title"),
        ({"title": "T"}, "no content"),
        ({"title": "T" * 201, "content": "Do it."}, "up to 200"),
        ({"title": "T", "content": "Do it.", "schedule": "whenever it rains"}, "whenever|rains"),
        ({"briefing_id": 10**30, "launch": True}, "There is no briefing"),
    ],
)
def test_the_agent_is_told_what_could_not_be_done(aide, wish, cause):
    with pytest.raises(Refused, match=cause):
        aide.propose(**wish)


def test_nobody_elses_briefing_is_proposed_and_nobody_else_confirms(aide, other):
    theirs = Briefing.objects.create(owner=other, title="Theirs", content="Secret.")
    with pytest.raises(Refused, match="There is no briefing"):
        aide.propose(briefing_id=theirs.pk, launch=True)
    assert confirm(api_client(other), aide.propose(title="T", content="Do it.")).status_code == 404


@pytest.mark.parametrize("was_scheduled_so", [False, True])
def test_tomorrow_is_the_day_on_the_card(aide, api, briefing, time_machine, was_scheduled_so):
    if was_scheduled_so:
        time_machine.move_to(datetime(2030, 1, 1, 12, tzinfo=UTC))
        briefings.change(briefing, {"schedule_text": "tomorrow at 9am"})
    time_machine.move_to(datetime(2030, 3, 1, 23, 50, tzinfo=UTC))
    proposal, late = (aide.propose(briefing_id=briefing.pk, schedule="tomorrow at 9am") for _ in range(2))
    time_machine.shift(timedelta(hours=1))
    assert confirm(api, proposal).status_code == 200
    assert Schedule.objects.get().next_at == datetime(2030, 3, 2, 9, tzinfo=UTC)
    time_machine.shift(timedelta(days=1))
    assert "has passed" in confirm(api, late).json()["detail"]


def test_no_schedule_is_promised_for_an_archived_briefing(aide, api, briefing):
    proposal = aide.propose(briefing_id=briefing.pk, schedule="every day at 9am")
    briefings.archive(briefing, True)
    assert "archived" in confirm(api, proposal).json()["detail"]
    with pytest.raises(Refused, match="archived"):
        aide.propose(briefing_id=briefing.pk, schedule="every day at 9am")


def test_a_click_locks_the_briefing_before_its_run_as_deletion_and_memory_do(briefing, run, specialist):
    proposals.propose(run, specialist, "k", ProposeBriefing(briefing_id=briefing.pk, launch=True))
    proposal = Proposal.objects.get()
    with CaptureQueriesContext(connection) as queries:
        proposals.decide(proposal, confirmed=True)
    first = next(each["sql"] for each in queries if re.search("FOR (NO KEY )?UPDATE", each["sql"]))
    assert 'FROM "core_briefing"' in first
