from agent_tools.shapes import ToolUse
from agent_tools.specialist import INTERRUPTED
from core.board import tools
from core.board.actions import post_as_person
from core.deliverables import files
from core.runs import actions, specialists
from core.runs.state import change

FAILS = "Block 1 of 1 failed.\n1 failed, 2 passed\n[Exit code 3]"


def test_one_chance_however_often_a_step_comes_again_and_a_new_one_after_continue(coordinator):
    lead = coordinator("file: out.csv", "section: Risks")
    told = lead.answer("## Risks\nFew.")
    assert "- file “/shared/out.csv”: There is no such file." in told.text and "Risks" not in told.text
    assert lead.look() == lead.look() == told
    assert "one chance" in lead.hear()

    (lead.shared / "out.csv").write_text("a,b")
    assert lead.answer("Mended.") is None
    assert (lead.run.status, lead.run.coordinator_report) == ("failed", "Mended.")
    assert "- section “Risks”: The report has no heading" in lead.run.error_message
    assert lead.statuses() == [(1, "failed"), (1, "passed"), (2, "passed"), (2, "failed")]

    actions.resume(lead.run.pk)
    assert "section “Risks”" in lead.hear()
    lead.answer("Still none.")
    assert "one chance" in lead.hear()
    lead.answer("## Risks\nFew.")
    assert (lead.run.status, lead.run.error_message) == ("completed", "")


def test_a_follow_up_is_checked_and_has_its_own_chance(coordinator, owner):
    lead = coordinator("section: Risks")
    for _ in range(2):
        lead.answer("Short.")
        assert "one chance" in lead.hear()
        lead.answer("# Risks\nFew.")
        assert lead.run.status == "completed"
        post_as_person(lead.run.pk, owner, "Shorter, please.")
        lead.hear()


def test_commands_go_in_turn_and_are_neither_dispatches_nor_warnings(coordinator, settings, api):
    settings.MAX_DISPATCHES = 1
    lead = coordinator("file: made.txt", "command: make", "command: pytest")
    assert lead.answer() is None and lead.look() is None
    assert lead.run.agent_runs.get().task.endswith("make\n```")
    (lead.shared / "made.txt").write_text("by make")
    assert lead.command_ends("[No output]") is None
    assert (
        "“pytest”: Exit code 3. Its output ends:\n1 failed, 2 passed"
        in lead.command_ends(FAILS, "failed").text
    )
    lead.hear()

    mender = specialists.dispatch(lead.run.pk, "mend", "generalist", "Mend it.")
    change(mender, definition=mender.definition | {"packages": ["pytest"], "network": ["example.com"]})
    lead.command_ends("Mended.")
    lead.hear()
    lead.answer()
    given = lead.run.agent_runs.last().definition
    assert (given["packages"], given.get("network")) == (["pytest"], None)
    lead.command_ends("[No output]")
    lead.command_ends("3 passed")
    shown = api.get(f"/api/runs/{lead.run.pk}/").json()
    assert (shown["status"], shown["warnings"]) == ("completed", [])
    assert [each["handle"] for each in shown["agent_runs"]] == ["generalist-1"]
    assert [each["exit_code"] for each in shown["receipts"]] == [None, 0, 3, None, 0, 0]


def test_a_command_is_nobody_of_the_team(coordinator, owner, api):
    lead = coordinator("command: make")
    lead.answer()
    assert api.get("/api/agent-runs/").json()["count"] == 0
    assert "check" not in tools.use(
        lead.run, "coordinator", ToolUse(key="k", name="list_participants", args={})
    )
    assert post_as_person(lead.run.pk, owner, "@all Hurry.").recipients == ["coordinator"]
    lead.hear()
    lead.answer()
    lead.command_ends("ok")
    assert lead.run.status == "completed" and actions.launch(lead.run.briefing).expected == []


def test_home_counts_no_command_as_a_specialist(coordinator, web):
    lead = coordinator("command: make")
    lead.answer()
    change(lead.run, activity="")
    home = web.get("/").context
    assert (home["under_way"], home["queued_specialists"].count) == ([(lead.run, "")], 0)


def test_a_command_whose_sandbox_died_runs_again_but_not_for_ever(coordinator):
    lead = coordinator("command: pytest")
    lead.answer()
    cut = f"Block 1 of 1 failed.\n{INTERRUPTED}"
    assert [lead.command_ends(cut, "failed") for _ in range(2)] == [None, None]
    assert "It did not run to its end. Interrupted" in lead.command_ends(cut, "failed").text


def test_a_message_during_the_checks_is_heard_and_costs_no_chance(coordinator, owner):
    lead = coordinator("command: sleep 600")
    lead.answer()
    post_as_person(lead.run.pk, owner, "One more thing.")
    assert "One more thing." in lead.hear()
    assert lead.statuses() == [(1, "skipped")] and lead.run.agent_runs.get().is_finished
    lead.answer()
    assert "one chance" in lead.command_ends(FAILS, "failed").text


def test_stop_during_a_command_and_then_continue(coordinator, api):
    lead = coordinator("command: sleep 600")
    lead.answer()
    assert api.post(f"/api/runs/{lead.run.pk}/cancel/").json()["receipts"][0]["status"] == "skipped"
    actions.resume(lead.run.pk)
    assert lead.hear() == actions.CONTINUED
    lead.answer()
    lead.command_ends("ok")
    assert (lead.run.status, lead.run.warnings) == ("completed", [])
    assert lead.statuses() == [(1, "skipped"), (2, "passed")]


def test_stop_wins_while_files_are_read(coordinator, monkeypatch):
    lead = coordinator("file: out.csv")
    (lead.shared / "out.csv").write_text("a,b")
    examine = files.examine
    monkeypatch.setattr(files, "examine", lambda run, *rest: actions.cancel(run.pk) and examine(run, *rest))
    assert lead.answer() is None
    assert (lead.run.status, lead.run.coordinator_report) == ("cancelled", "")


def test_the_cause_has_the_last_line_that_a_command_printed(coordinator):
    lead = coordinator("command: pytest")
    change(lead.run, model="literal")
    lead.answer()
    lead.command_ends("Block 1 of 1 failed.\nFirst\npytest: command not found\n\n[Exit code 127]", "failed")
    assert lead.run.error_message.endswith("Exit code 127. Its output ends: pytest: command not found")
