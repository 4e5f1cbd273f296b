import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.briefings import actions, examples
from core.briefings.models import MAX_CONTENT, Briefing
from core.files.access import user_folder
from core.runs.actions import launch
from core.runs.models import Run
from core.web.briefings.checks import checks
from tests.catalog.definitions import agent_text, write

BLOCK = "\n```sh\nls\n```\n"


@pytest.fixture
def keyed(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")


@pytest.mark.parametrize(
    ("sent", "field", "cause"),
    [
        ({"title": "  "}, "title", "Give the briefing a title"),
        ({"title": "x" * 201}, "title", "up to 200 characters"),
        ({"content": "x" * (MAX_CONTENT + 1)}, "content", "up to 200,000 characters"),
        ({"content": "a\nb\0"}, "content", "Line 2 has a character that cannot be stored"),
        ({"model": ":typed", "typed_model": "opnai:gpt-5"}, "typed_model", "Did you mean 'openai:gpt-5'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(web, briefing, sent, field, cause):
    response = web.post(f"/briefings/{briefing.pk}/", {"title": "New", "content": "New", "launch": ""} | sent)
    assert (response.status_code, response.json()["field"]) == (400, field)
    assert cause in response.json()["detail"]
    assert (Briefing.objects.get().version, Run.objects.count()) == (1, 0)


def test_a_launch_that_is_refused_still_saves(web, briefing):
    sent = {"title": "T", "content": "Go.", "model": "claude-haiku-4-5", "launch": ""}
    said = web.post(f"/briefings/{briefing.pk}/", sent).json()["said"]
    assert said.startswith("Saved, but not launched.")
    assert "ANTHROPIC_API_KEY" in said
    assert (Briefing.objects.get().content, Run.objects.count()) == ("Go.", 0)


def test_the_picker_tells_usable_models_from_the_rest(web, keyed):
    ready, rest = web.get("/briefings/new/").text.split('<optgroup label="Not set up">')
    assert 'value="gpt-' in ready
    assert 'value="claude-' not in ready
    assert 'value="claude-' in rest


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("Please count.", 0, "finds no task"),
        (f"Intro\n\n@generalst Go.{BLOCK}", 3, "Did you mean 'generalist'?"),
        ("@generalist Go.", 1, "no fenced sh block"),
        (f"@writer Go.{BLOCK}", 1, "not granted the bash tool"),
        (f"{BLOCK}\n@generalist Go.{BLOCK}", 2, "belongs to no task"),
        ("@generalist Go. \n```sh\ncat <<'END' \nhi \nEND \n```", 5, "space at the end"),
        ("@generalist Go.\n```sh\nls \\ \n  -l\n```", 3, "space at the end"),
    ],
)
def test_what_literal_cannot_do_is_said_before_launch(owner, home, content, line, cause):
    write(home / "agents" / "writer.md", agent_text())
    (check,) = checks(owner.pk, content, "literal")
    assert check.line == line
    assert cause in check.text


def test_an_agent_whose_model_has_no_key_is_unusable_before_launch(owner, home, keyed, monkeypatch):
    write(home / "agents" / "writer.md", agent_text("model: claude-haiku-4-5"))
    content = "Have (@Writer) mail pat@example.com, skip `@nobody`, and ask @human."
    (check,) = checks(owner.pk, content, "")
    assert "'writer' cannot be used" in check.text
    assert "Set ANTHROPIC_API_KEY" in check.text
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test")
    assert checks(owner.pk, content, "") == []


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Read /data/orders.csv.", []),
        ("Read **/data/orders.csv**, (/data/orders.csv) and /data/.", []),
        ("Read `/data/보고서 (최종).pdf` and /data/Q1 sales/a.txt now", []),
        ("Read /data/*.csv, /data/$name and https://example.com/data/x", []),
        ("Read /data/Orders.csv", ["/data/Orders.csv is not in your files. Did you mean /data/orders.csv?"]),
        ("Read /data/nope.csv", ["/data/nope.csv is not in your files."]),
    ],
)
def test_a_file_that_is_not_there_is_pointed_out(owner, keyed, content, said):
    for name in ("orders.csv", "보고서 (최종).pdf", "Q1 sales/a.txt"):
        write(user_folder(owner.pk) / name, "x")
    assert [check.text for check in checks(owner.pk, content, "")] == said


def test_text_stays_text(web, briefing):
    markup = "</textarea><img src=x>"
    actions.change(briefing, {"title": markup, "content": f"{markup} /data/{markup}"})
    for address in (
        "",
        f"{briefing.pk}/",
        f"{briefing.pk}/versions/2/",
        f"{briefing.pk}/versions/2/?view=text",
    ):
        html = web.get(f"/briefings/{address}").text
        assert "&lt;img src=x&gt;" in html
        assert "<img src=x>" not in html


def test_the_list_takes_the_same_queries_at_any_length(web, briefing):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert web.get("/briefings/").status_code == 200
        return len(made)

    launch(briefing)
    queries()
    few = queries()
    for _ in range(4):
        launch(actions.duplicate(briefing))
    assert queries() == few


@pytest.mark.parametrize("slug", examples.templates())
def test_each_template_is_ready_to_launch(owner, keyed, slug):
    template = examples.example(slug)
    assert checks(owner.pk, template.content, template.coordinator_model) == []


def test_the_tour_leaves_a_file_of_the_same_name_alone(web, owner):
    mine = write(user_folder(owner.pk) / "orders.csv", "mine")
    web.post("/tour/")
    web.post("/tour/")
    assert mine.read_text() == "mine"
    assert sorted(path.name for path in mine.parent.iterdir()) == ["orders-2.csv", "orders.csv"]
    tour = Briefing.objects.get()
    assert "/data/orders.csv" not in tour.content
    assert tour.runs.count() == 2
