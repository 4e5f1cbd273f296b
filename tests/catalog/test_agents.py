import io
import os

import pytest
from django.core.management import CommandError, call_command

from core.catalog.agents import Volume, all_agents, find_agent
from core.lib.errors import Refused
from tests.catalog.definitions import agent_text, load_agent, write


def test_the_generalist():
    agent = find_agent("generalist")
    assert (agent.bundled, agent.model, agent.problems) == (True, "", ())
    assert agent.tools == ("bash", "read_document", "message_board")
    assert agent.volumes == (Volume("user", "/data", "rw"), Volume("run", "/shared", "rw"))
    assert 0 < len(agent.prompt.split()) < 120


def test_shenlong_is_the_generalist_until_an_agent_has_that_name(home):
    assert find_agent(" @ShenLong").name == "generalist"
    load_agent(home, agent_text(name="shenlong"))
    assert find_agent("@Shenlong").name == "shenlong"


def test_an_unknown_name_is_told_the_usable_ones(home):
    load_agent(home, agent_text())
    load_agent(home, "oops", "broken.md")
    with pytest.raises(Refused) as refusal:
        find_agent("writter")
    usable = ", ".join(agent.name for agent in all_agents() if agent.name != "broken")
    assert str(refusal.value) == (
        f"There is no agent named 'writter'. Did you mean 'writer'? The agents are: {usable}."
    )


def test_the_users_agent_wins_and_an_edit_counts_at_once(home):
    for prompt in ("One.", "Two."):
        path = write(home / "agents/mine.md", agent_text(name="generalist").replace("Write well.", prompt))
        os.utime(path, (0, 0))
        assert [agent.prompt for agent in all_agents() if agent.name == "generalist"] == [prompt]
    path.unlink()
    assert find_agent("generalist").bundled


@pytest.mark.parametrize(
    ("filename", "content"), [("Generalist.md", "oops"), ("mine.md", agent_text("tools: [", "generalist"))]
)
def test_a_broken_override_does_not_fall_back(home, filename, content):
    load_agent(home, content, filename)
    with pytest.raises(Refused, match=rf"cannot be used.*{filename}:\d"):
        find_agent("generalist")


def test_two_files_with_one_name(home):
    load_agent(home, agent_text())
    load_agent(home, agent_text(), "writer copy.md")
    copy, original = (agent for agent in all_agents() if agent.name == "writer")
    assert "also used by writer.md" in copy.unusable
    assert "also used by writer copy.md" in original.unusable
    with pytest.raises(Refused, match="also used by"):
        find_agent("writer")


def test_whatever_else_is_in_the_folder_breaks_nothing(home):
    folder = load_agent(home, agent_text(), "writer.md.txt").path.parent
    for name in ("README.md", ".hidden.md", "._writer.md", "writer.md~", "writer.md.bak", "#w.md#", "~$w.md"):
        write(folder / name, agent_text())
    os.mkfifo(folder / "pipe.md")
    (folder / "folder.md").mkdir()
    (folder / "dangling.md").symlink_to("nowhere")
    write(folder / os.fsdecode(b"caf\xe9.md"), "oops")
    causes = {agent.name: agent.unusable.rpartition(": ")[2] for agent in all_agents() if not agent.bundled}
    assert causes == {
        "caf\ufffd": "a line of three hyphens (---).",
        "dangling": "No such file or directory.",
        "folder": "it is not a regular file.",
        "pipe": "it is not a regular file.",
        "writer": "",
    }


@pytest.mark.django_db
def test_an_agent_is_unusable_until_its_provider_has_a_key(home, monkeypatch):
    agent = load_agent(home, agent_text("model: claude-sonnet-4-5"))
    assert "ANTHROPIC_API_KEY" in agent.unusable
    with pytest.raises(Refused, match="ANTHROPIC_API_KEY"):
        find_agent("writer")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert find_agent("writer").model == "claude-sonnet-4-5"


@pytest.mark.django_db
def test_check_agents_fails_on_errors_only(home):
    path = load_agent(home, agent_text("colour: green")).path
    call_command("check_agents", stdout=(output := io.StringIO()))
    assert f"ok\nwriter: ok\n  warning: {path}:4: " in output.getvalue()

    write(path, agent_text("tools: [bsh]\nmodel: gpt-5"))
    with pytest.raises(CommandError, match=f"1 of {len(all_agents())} agents"):
        call_command("check_agents", stdout=(output := io.StringIO()))
    *_, heading, tool, model = output.getvalue().splitlines()
    assert heading == "writer: unusable"
    assert tool == f"  error: {path}:4: Unknown tool 'bsh'. Did you mean 'bash'?"
    assert model.startswith(f"  error: {path}:5: ")
    assert "OPENAI_API_KEY" in model
