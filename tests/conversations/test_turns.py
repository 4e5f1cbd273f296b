"""Who hears a message, and where the answer goes."""

import pytest

from agent_tools.shapes import Report
from core.board.access import open_questions
from core.conversations import actions, turns
from core.conversations.access import answering, progress, speaker
from core.conversations.models import Conversation
from core.lib.errors import Refused
from core.memory import actions as memories
from core.memory.models import Scope
from core.runs import actions as runs
from core.runs import attempts, guests, specialists
from core.runs.models import Attempt, Notice, Run
from core.runs.state import change, locked
from tests.catalog.definitions import agent_text
from tests.conversations.agent import Agent, said
from tests.web.fixtures import ask, complete

pytestmark = pytest.mark.usefixtures("with_a_model")


@pytest.fixture
def aide(owner):
    return Agent(owner)


def test_a_message_is_answered_once_however_often_either_is_sent(owner, aide):
    owner.time_zone = "Asia/Seoul"
    for _ in range(2):
        actions.post(aide.talk.pk, owner, "Hello", key="k")
    assert aide.hear().endswith(" Asia/Seoul]\nHello")
    aide.say("Hi", key="a")
    actions.post(aide.talk.pk, owner, "Again")
    aide.hear()
    aide.say("Hi", key="a")  # The runner's retry must not answer the new message.
    assert said(aide.talk.run) == [("human", "Hello"), ("aide", "Hi"), ("human", "Again")]
    aide.say("Hi again")
    assert aide.hear() is None
    assert Run.objects.get().status == "waiting"


def test_a_message_that_comes_while_an_answer_is_written_gets_its_own(owner, aide):
    actions.post(aide.talk.pk, owner, "One")
    aide.hear()
    actions.post(aide.talk.pk, owner, "Two")
    aide.say("First")
    assert aide.hear().endswith("Two")


def test_each_board_gets_its_own_answer(owner, aide, run):
    actions.post(run.pk, owner, "@Aide, how is it going?")
    actions.post(aide.talk.pk, owner, "Something private")
    heard = aide.hear()
    assert f"On the board of run {run.pk}, 'Count the orders', which is running" in heard
    assert "private" not in heard + aide.hear()
    assert answering(aide.talk.pk).doing == "is answering on another board first"
    aide.say("Fine. @coordinator is at it.")
    assert "private" in aide.hear()
    aide.say("Noted.")
    assert said(run)[1:] == [("aide", "Fine. @coordinator is at it.")]
    assert said(aide.talk.run)[1:] == [("aide", "Noted.")]
    assert not Notice.objects.exists()


@pytest.mark.parametrize("text", ["@aide why did @generalist-1 stop?", "(@fuzzy) why?"])
def test_asking_about_a_finished_run_does_not_open_it_again(owner, aide, run, specialist, text):
    runs.fail(run.pk, "No luck.")
    assert actions.post(run.pk, owner, text).recipients == ["aide"]
    aide.hear()
    aide.say("No luck.")
    assert actions.post(run.pk, owner, "And then?", reply_to=2).recipients == ["aide"]
    assert Run.objects.get(pk=run.pk).status == "failed"


def test_a_closed_board_takes_only_messages_for_the_assistant(owner):
    logged = guests.register(owner, guests.Work(title="Tidied"), guests.Outcome(report="Tidy."))
    assert actions.post(logged.pk, owner, "@aide what was this?").recipients == ["aide"]
    with pytest.raises(Refused, match="only logged here"):
        actions.post(logged.pk, owner, "`@aide` is code, and pat@aide.example an address")


def test_a_message_can_name_the_assistant_and_a_specialist(owner, run, specialist):
    message = actions.post(run.pk, owner, "@generalist hurry. @aide what does it cost?")
    assert (message.recipients, message.remark) == (["generalist-1", "aide"], "")


def test_a_reply_to_the_assistant_that_names_another_goes_to_that_one(owner, aide, run):
    actions.post(run.pk, owner, "@aide ideas?")
    aide.hear()
    aide.say("Count twice.")
    message = actions.post(run.pk, owner, "@coordinator do that", reply_to=2)
    assert (message.recipients, message.remark) == (["coordinator"], "")


def test_an_agent_named_fuzzy_keeps_its_name(owner, run, home):
    (home / "agents").mkdir()
    (home / "agents" / "fuzzy.md").write_text(agent_text().replace("writer", "fuzzy"))
    assert "not in this run" in actions.post(run.pk, owner, "@fuzzy hello").remark
    assert not Conversation.objects.exists()


def test_without_a_language_model_the_message_is_refused_with_what_to_do(owner, aide, settings):
    settings.DEFAULT_MODEL = "literal"
    with pytest.raises(Refused, match="needs a language model"):
        actions.post(aide.talk.pk, owner, "Hello")
    assert said(aide.talk.run) == []


def test_a_failure_is_explained_and_a_later_message_still_gets_its_try(owner, aide, run):
    actions.post(run.pk, owner, "@aide one")
    aide.hear()
    actions.post(aide.talk.pk, owner, "Two")
    specialists.fail(speaker(aide.talk.pk), "The key was refused.")
    with locked(aide.talk.pk) as held:
        turns.explain_silence(held)
    assert said(run)[1][0] == "Readyroom" and "The key was refused." in said(run)[1][1]
    assert speaker(aide.talk.pk).status == "pending"
    assert aide.hear().endswith("Two")


def test_a_reset_leaves_the_history_behind_and_the_board_as_it_is(owner, aide):
    actions.post(aide.talk.pk, owner, "One")
    for _ in range(2):
        actions.reset(aide.talk)
    actions.post(aide.talk.pk, owner, "Two")
    assert [text[:17] for _, text in said(aide.talk.run)] == [
        *("One", "You stopped aide.", "The conversation ", "Two"),
    ]
    assert speaker(aide.talk.pk).handle == "aide-2"
    assert "One" not in aide.hear()


def test_an_edit_of_the_agent_counts_from_the_next_answer(owner, home):
    (home / "agents").mkdir()
    file = home / "agents" / "writer.md"
    file.write_text(agent_text("tools: [bash, message_board]"))
    writer = Agent(owner, "Writer")
    actions.post(writer.talk.pk, owner, "One")
    assert speaker(writer.talk.pk).definition["tools"] == ["bash"]
    writer.hear()
    writer.say("Done")
    file.write_text(agent_text("tools: []"))
    actions.post(writer.talk.pk, owner, "Two")
    assert speaker(writer.talk.pk).definition["tools"] == []


def test_a_conversation_is_in_no_list_of_runs_and_cannot_be_ended(owner, aide, api, web, run):
    actions.post(aide.talk.pk, owner, "Hello")
    complete(run, "Done.")
    assert [each["id"] for each in api.get("/api/runs/").json()["results"]] == [run.pk]
    assert api.get("/api/agent-runs/").json()["results"] == []
    assert "Talk with" not in web.get("/").text + web.get("/runs/").text
    assert web.get(f"/runs/{aide.talk.pk}/").url == "/talk/aide/"
    assert api.post(f"/api/runs/{aide.talk.pk}/cancel/").status_code == 400


def test_a_script_can_talk_through_the_api(api, aide):
    assert api.post("/api/conversations/aide/messages/", {"text": "Hello"}).status_code == 201
    assert api.get("/api/conversations/aide/").json()["is_answering"] is True
    aide.hear()
    aide.say("Hi")
    (answer,) = api.get("/api/conversations/aide/messages/?after=1").json()["results"]
    assert (answer["sender"], answer["text"]) == ("aide", "Hi")
    assert api.post("/api/conversations/aide/reset/").json()["is_answering"] is False
    assert "Did you mean 'aide'" in api.get("/api/conversations/aid/").json()["detail"]


@pytest.mark.parametrize("text", ["Why did @generalist-1 stop?", "Is @nobody a typo?", "Who is @human?"])
def test_a_reply_that_speaks_of_an_agent_does_not_open_the_run_again(owner, aide, run, specialist, text):
    change(run, model="openai:gpt-5")
    runs.fail(run.pk, "No luck.")
    actions.post(run.pk, owner, "@aide what happened?")
    aide.hear()
    aide.say("No luck.")
    assert actions.post(run.pk, owner, text, reply_to=2).recipients == ["aide"]
    assert Run.objects.get(pk=run.pk).status == "failed"


def test_asking_the_assistant_about_a_question_does_not_answer_it(owner, run, specialist):
    question = ask(specialist, "Shall I ask legal?")
    message = actions.post(run.pk, owner, "@aide who is @legal?", reply_to=question.number)
    assert message.recipients == ["aide"] and "@legal is not in this run" in message.remark
    assert open_questions(run.pk).exists()


def test_the_person_is_told_when_only_the_assistant_heard(owner, run):
    complete(run, "Done.")
    assert "Only aide was told" in actions.post(run.pk, owner, "@aide why? @coordinator redo it").remark


def test_it_is_told_once_not_to_go_on_with_what_was_stopped(owner, aide):
    actions.post(aide.talk.pk, owner, "Delete my files")
    aide.hear()
    actions.stop(aide.talk)
    actions.post(aide.talk.pk, owner, "Stopped before it is heard")
    actions.stop(aide.talk)
    actions.post(aide.talk.pk, owner, "What time is it?")
    before, heard = aide.after, aide.hear()
    assert heard.count("[The person stopped you. Do not answer") == 1
    aide.after = before  # The runner did not get that, and asks again.
    assert aide.hear() == heard
    aide.say("Noon.")
    actions.post(aide.talk.pk, owner, "Thanks")
    assert "stopped" not in aide.hear()


def test_a_sandbox_that_reports_instead_of_answering_leaves_nobody_waiting(owner, aide):
    actions.post(aide.talk.pk, owner, "Hello")
    attempts.begin(attempt := Attempt(run=aide.talk.run), speaker(aide.talk.pk))
    aide.hear()
    attempts.accept(attempt, Report(status="completed", text="Done."))
    with locked(aide.talk.pk) as held:
        turns.explain_silence(held)
    assert answering(aide.talk.pk) is None
    assert "It left the conversation." in said(aide.talk.run)[-1][1]


def test_a_runs_board_notices_that_the_assistant_is_held_up(owner, aide, run):
    actions.post(run.pk, owner, "@aide well?")
    before = progress([run.pk])
    runs.show_activity(aide.talk.pk, "aide-1", "The provider is busy.")
    assert progress([run.pk]) != before


def test_stop_keeps_what_was_written_and_says_what_was_not_read(owner, aide):
    actions.post(aide.talk.pk, owner, "One")
    aide.hear()
    Conversation.objects.update(draft="So far")
    actions.post(aide.talk.pk, owner, "Two")
    actions.stop(aide.talk)
    assert said(aide.talk.run)[2:] == [
        ("aide", "So far …"),
        ("Readyroom", "You stopped aide. It had not read your last message, and will not."),
    ]


def test_a_change_to_its_memories_starts_its_sandbox_again(owner, aide):
    def is_warm_after(change):
        aide.hear()
        aide.say("Yes")
        change()
        actions.post(aide.talk.pk, owner, "Again")
        return speaker(aide.talk.pk).status == "running"

    actions.post(aide.talk.pk, owner, "Hello")
    attempts.begin(Attempt(run=aide.talk.run), speaker(aide.talk.pk))
    assert is_warm_after(lambda: None)
    assert not is_warm_after(lambda: memories.add(Scope(owner.pk, "aide", None), "city", "Seoul"))
