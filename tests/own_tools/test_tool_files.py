"""What the host makes of a file in `tools/`, which it never runs."""

import pytest

from core.catalog import actions
from core.catalog.definition import definition_of
from core.catalog.sources import AGENT
from tests.catalog.definitions import agent_text, errors, load_agent, write

TIDES = '''\
from langchain_core.tools import tool

@tool
def tide(port: str) -> str:
    """High water, in Tórshavn or elsewhere."""
    return "noon"
'''


@pytest.mark.parametrize(
    ("file", "named", "content"),
    [
        ("tides.py", "tides", TIDES),
        ("Tides.py.txt", "tides.py", "\ufeff" + TIDES.replace("\n", "\r\n")),
    ],
)
def test_the_source_travels_in_the_definition(home, file, named, content):
    write(home / "tools" / file, content)
    write(home / "tools" / "unnamed.py", "def (")
    agent = load_agent(home, agent_text(f"tools: [bash, {named}]"))
    assert agent.problems == ()
    assert (definition_of(agent)["tools"], definition_of(agent)["own_tools"]) == (["bash"], {"tides": TIDES})


def test_the_host_does_not_run_it(home):
    write(home / "tools/tides.py", f"{TIDES}\nopen({str(home / 'ran')!r}, 'w')")
    assert definition_of(load_agent(home, agent_text("tools: tides")))["own_tools"]
    assert not (home / "ran").exists()


def test_files_come_and_go_while_the_agent_stays_the_same(home):
    text = agent_text("tools: tides")
    assert "Unknown tool 'tides'" in load_agent(home, text).unusable
    path = write(home / "tools/tides.py", TIDES)
    assert load_agent(home, text).unusable == ""
    path.rename(path.with_name("tide.py"))
    assert errors(load_agent(home, text)) == [(4, "Unknown tool 'tides'. Did you mean 'tide'?")]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (TIDES.replace("-> str:", "-> str"), 4, "not valid Python: expected ':'"),
        (TIDES.encode("cp1252"), 5, "Save the file as UTF-8"),
        (TIDES.encode("utf-16"), 1, "Save the file as UTF-8"),
        ("# My tools\ndef tide(): ...", 1, "has no tools"),
        ("", 1, "has no tools"),
        (TIDES.replace("def tide", "def read_file"), 4, "'read_file' is the name of a built-in"),
        (TIDES.replace("@tool", "@tool('web_search')"), 4, "'web_search' is the name of a built-in"),
        (TIDES + "#" * 300_000, 1, "limit of 256 KB"),
    ],
    ids=range(8),
)
def test_a_fault_shows_before_launch_and_does_not_stop_an_edit(home, content, line, cause):
    path = write(home / "tools/tides.py", content)
    agent = actions.save(AGENT, agent_text("tools: tides", "pilot"))
    assert agent.unusable.startswith(f"{path}:{line}: ")
    assert cause in agent.unusable


def test_a_file_does_not_replace_a_built_in(home):
    write(home / "tools/bash.py", TIDES)
    agent = load_agent(home, agent_text("tools: bash"))
    assert (agent.tools, agent.own_tools, agent.unusable) == (("bash",), [], "")
    assert "rename it" in agent.problems[0].message
