import pytest

from core.board import actions
from core.board.models import MAX_TEXT
from core.lib.errors import Refused
from core.runs import specialists
from core.runs.models import Notice, Run, Wait
from core.runs.state import locked
from tests.web.fixtures import ask, complete, finish


@pytest.fixture
def pair(run):
    return [specialists.dispatch(run.pk, key, "generalist", "Work.") for key in "ab"]


def say(run, text, **options):
    return actions.post_as_person(run.pk, run.owner, text, **options)


def post(run, handle, key, text, **options):
    with locked(run.pk) as held:
        return actions.post_as_agent(held, handle, key, text, **options)


def told(run):
    return sorted(Notice.objects.filter(run=run, urgent=True).values_list("handle", flat=True))


@pytest.mark.parametrize(
    ("text", "woken"),
    [
        ("@generalist-2: go, @Generalist-2", ["generalist-2"]),
        ("@generalist go", ["generalist-1", "generalist-2"]),
        ("@shenlong go", ["generalist-1", "generalist-2"]),
        ("@all go", ["coordinator", "generalist-1", "generalist-2"]),
        ("mail pat@example.com about `@generalist`", ["coordinator"]),
    ],
)
def test_who_is_woken(run, pair, text, woken):
    message = say(run, text)
    assert (message.text, message.recipients, told(run)) == (text, woken, woken)


def test_the_sender_is_told_of_those_who_cannot_hear(run, pair):
    finish(pair[0], "Done.")
    message = say(run, "@generalist-1 and @writer, hello")
    assert message.remark == (
        "@generalist-1 has finished and will not read this. "
        "@writer is not in this run. Here now: @coordinator, @generalist-2."
    )
    assert told(run) == []


def test_a_specialist_is_told_when_no_other_of_its_kind_is_left(run, pair):
    finish(pair[1], "Done.")
    assert "has finished" in post(run, "generalist-1", "k", "@generalist hello").remark


def test_a_reply_goes_to_the_asker_and_leaves_other_questions_open(run, pair):
    first, _ = ask(pair[0], "Which year?"), ask(pair[1], "Which shop?")
    assert say(run, "Last.", reply_to=first.number).recipients == ["generalist-1"]
    assert [wait.handle for wait in Wait.objects.filter(ended_at=None)] == ["generalist-2"]


def test_a_bystander_does_not_answer_a_question_to_the_person(run, pair):
    question = ask(pair[0], "Which year?")
    post(run, "generalist-2", "k", "@generalist-1 no idea")
    question.wait.refresh_from_db()
    assert question.is_open_question


def test_a_post_that_is_sent_again_is_kept_once(run, pair):
    numbers = [post(run, "generalist-1", "same", "@generalist-2 hi").number for _ in range(2)]
    numbers += [say(run, "Hello", key="same").number for _ in range(2)]
    assert (numbers, told(run)) == ([1, 1, 2, 2], ["coordinator", "generalist-2"])


def test_a_circle_of_mentions_hits_a_cap_until_the_person_speaks(run, pair, monkeypatch):
    monkeypatch.setattr(actions, "MAX_CHATTER", 3)
    posts = [post(run, f"generalist-{n % 2 + 1}", str(n), "@generalist you", wait=True) for n in range(4)]
    assert [len(message.recipients) for message in posts] == [1, 1, 1, 0]
    assert "No agent was woken" in posts[-1].remark and posts[-1].wait is None
    assert post(run, "generalist-1", "help", "@human @generalist help").recipients == ["human"]
    say(run, "Carry on.")
    assert post(run, "generalist-1", "more", "@generalist you").recipients == ["generalist-2"]


def test_a_word_that_a_specialist_never_read_goes_to_the_coordinator(run, pair):
    say(run, "@generalist-1 use euros")
    finish(pair[0], "In dollars.")
    assert "use euros" in Notice.objects.get(handle="coordinator", urgent=True).text


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ("x" * (MAX_TEXT + 1), "20,000")], ids=["empty", "long"]
)
def test_a_refused_follow_up_leaves_the_report_in_place(run, text, cause, on_a_model):
    complete(run, "The report.")
    with pytest.raises(Refused, match=cause):
        say(run, text)
    run.refresh_from_db()
    assert (run.status, run.coordinator_report) == (Run.Status.COMPLETED, "The report.")


def test_a_literal_run_takes_no_follow_up(run):
    complete(run, "The report.")
    with pytest.raises(Refused, match="need a language model"):
        say(run, "Shorter, please.")


def test_nul_is_stored_as_a_visible_mark(run):
    say(run, "a\0b")
    assert run.messages.get().text == "a\ufffdb"
