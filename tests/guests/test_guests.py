import io
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from core.catalog.skill_file import parse_skill
from core.catalog.skills import all_skills
from core.lib import db
from core.runs import clocks, guests, leases
from core.runs.models import AgentRun, Run
from tests.web.fixtures import api_client

URL = "/api/runs/register/"
DONE = {"title": "Fix the parser", "content": "It drops tabs.", "agent_name": "My Coder", "report": "Fixed."}


def register_run(*arguments):
    printed = io.StringIO()
    call_command("register_run", *map(str, arguments), stdout=printed, stderr=io.StringIO())
    return Run.objects.get(pk=int(printed.getvalue()))


def test_finished_work_is_logged_in_one_request(api):
    made = api.post(URL, DONE | {"started_at": "2020-01-01T10:00+01:00"})
    run = api.get(made["Location"]).json()
    assert (run["kind"], run["status"], run["coordinator_report"]) == ("guest", "completed", "Fixed.")
    assert (run["started_at"], run["cost"], run["can_follow_up"]) == ("2020-01-01T09:00:00Z", None, False)
    (agent,) = run["agent_runs"]
    assert (agent["agent_name"], agent["status"], agent["cost"]) == ("my-coder", "completed", None)
    transcript = api.get(f"{made['Location']}transcript/").data["results"]
    assert [entry["text"] for entry in transcript] == ["It drops tabs.", "Fixed."]


def test_an_open_run_is_never_owed_any_work(api):
    url = api.post(URL, {"title": "Long job"})["Location"]
    run = Run.objects.get()
    assert (run.status, run.due_at, run.expected) == ("running", None, [])
    assert not (leases.owed() or leases.claim(run.pk) or AgentRun.objects.exists())
    assert api.post(f"{url}messages/", {"text": "Hello"}).status_code == 400

    for _ in range(2):
        assert api.post(f"{url}finish/", {"error_message": "No disk."}).data["status"] == "failed"
    assert AgentRun.objects.get().status == "failed"
    assert [api.post(f"{url}{name}/").status_code for name in ("continue", "again")] == [400, 400]
    assert "already failed" in api.post(f"{url}finish/", {"report": "Fine after all."}).data["detail"]


def test_a_key_means_one_run_for_each_user(api, other):
    opened = api.post(URL, {"title": "Job", "key": "k"}).data["id"]
    Run.objects.update(created_at=timezone.now() - timedelta(days=30))
    assert api.post(URL, {"title": "Job", "key": "k", "report": "Done."}).data["id"] == opened
    late = api.post(URL, {"title": "Job", "key": "k"}).data
    assert (late["id"], late["status"]) == (opened, "completed")
    assert api_client(other).post(URL, {"title": "Job", "key": "k"}).data["id"] != opened


def test_with_no_key_only_a_prompt_repeat_is_a_retry(api):
    first = api.post(URL, DONE).data["id"]
    assert api.post(URL, DONE).data["id"] == first
    assert api.post(URL, DONE | {"report": "Fixed again."}).data["id"] != first
    Run.objects.update(created_at=timezone.now() - guests.RETRY_WINDOW)
    assert api.post(URL, DONE).data["id"] != first

    opened = api.post(URL, {"title": "Job"})
    api.post(f"{opened['Location']}finish/", {"report": "Done."})
    assert api.post(URL, {"title": "Job"}).data["status"] == "running"


def test_tries_at_the_same_moment_make_one_run(transactional_db, owner):
    def attempt(_):
        with db.borrowed():
            return guests.register(owner, guests.Work("Job", key="k"), guests.Outcome(report="Done.")).pk

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(attempt, range(8))) == {Run.objects.get().pk}


def test_an_abandoned_run_fails_and_still_takes_a_late_report(api, settings):
    url = api.post(URL, {"title": "Job"})["Location"]
    Run.objects.update(seconds_used=settings.MAX_RUN_SECONDS)
    clocks.tick(timezone.now())
    assert api.get(url).data["status"] == "failed"
    late = api.post(f"{url}finish/", {"report": "Done."}).data
    assert (late["status"], late["error_message"]) == ("completed", "")


def test_only_an_open_guest_run_can_be_finished(api, run):
    assert "Only a guest's" in api.post(f"/api/runs/{run.pk}/finish/", {"report": "Done."}).data["detail"]
    url = api.post(URL, {"title": "Job"})["Location"]
    assert "report or its error" in api.post(f"{url}finish/", {}).data["detail"]
    api.post(f"{url}cancel/")
    assert "was stopped" in api.post(f"{url}finish/", {"report": "Done."}).data["detail"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"title": " "}, "blank"),
        ({"title": "x" * 201}, "200"),
        ({"report": " \n"}, "report is empty"),
        ({"report": "x" * 1_000_001}, "1,000,000"),
        ({"status": "pending"}, "not a valid choice"),
        ({"status": "running"}, "no report yet"),
        ({"status": "failed"}, "needs an error"),
        ({"started_at": "2999-01-01T00:00Z"}, "future"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_bad_request_names_its_cause_and_logs_nothing(api, change, cause):
    refused = api.post(URL, DONE | change)
    assert (refused.status_code, cause in refused.text, Run.objects.count()) == (400, True, 0)


def test_the_command_opens_and_finishes_a_run(owner, other, tmp_path):
    report = tmp_path / "report.md"
    report.write_bytes("\ufeff# Über\r\nDone.\r\n".encode())
    opened = register_run("--title", "Job \udcff", "--agent", "coordinator", "--user", "owner")
    with pytest.raises(CommandError, match=f"other has no run {opened.pk}"):
        register_run("--finish", opened.pk, "--report", "Mine.")
    done = register_run("--finish", opened.pk, "--report-file", report, "--user", "owner")
    assert (done, done.status, done.coordinator_report) == (opened, "completed", "# Über\nDone.\n")
    assert (done.title, done.agent_runs.get().handle) == ("Job \ufffd", "guest")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--title Job --report-file /dev/null", "report is empty"),
        ("--title Job --started-at 2020-01-01T10:00", "time zone"),
        ("--title Job --task-file - --report-file -", "Only one"),
        ("--finish 1 --report Done --model big", "--model goes with --title"),
    ],
)
def test_the_command_refuses_mistakes(db, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        register_run(*arguments.split())
    assert not Run.objects.exists()


def test_the_skill_is_valid_its_commands_work_and_specialists_do_not_get_it(
    db, settings, tmp_path, monkeypatch
):
    path = settings.BASE_DIR / ".agents/skills/guest-agent/SKILL.md"
    assert parse_skill(path, True, path.read_bytes()).problems == ()
    assert "guest-agent" not in [skill.name for skill in all_skills()]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.md").write_text("Done.")
    run = None
    for command in re.findall(r"\./run register_run (--.*?)\)?$", path.read_text().replace("\\\n", ""), re.M):
        run = register_run(*shlex.split(command.replace("$run", str(run and run.pk))))
    assert list(Run.objects.values_list("status", flat=True)) == ["completed", "completed"]
