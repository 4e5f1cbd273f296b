import pytest

from core.catalog.agents import Volume
from tests.catalog.definitions import agent_text, errors, load_agent

PLAIN = """\
---
name: writer
description: Draws maps. Note: ink only
model: literal
tools: [bash, message_board]
volumes:
  - scope: user
    mount: /app/data
    mode: rw
---

Write well.

---
Sign as Zoë.
"""
SAVED_AS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "blank lines and trailing spaces": "\n\n" + PLAIN.replace("---\n", "---  \n", 2),
    "tabs": PLAIN.replace("    ", "\t\t").replace("  ", "\t").replace("name: ", "name:\t"),
    "no-break spaces": PLAIN.replace("  ", "\xa0\xa0"),
    "smart quotes": PLAIN.replace("writer", "“writer”").replace("bash", "‘bash’").replace("rw", "„rw“"),
    "wrapped description": PLAIN.replace(" Note", "\n  Note"),
    "folded description": PLAIN.replace("description:", "description: >-\n "),
    "tools in a line": PLAIN.replace("[bash, message_board]", "bash, message_board, bash"),
    "tools in a list": PLAIN.replace(" [bash, message_board]", "\n- bash\n- message_board"),
    "capitals": PLAIN.replace("writer", "Writer").replace("rw", "RW"),
    "untidy mount": PLAIN.replace("/app/data", "//app/./data/"),
    "name from the file": PLAIN.replace("name: writer\n", ""),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_loads_the_same_however_it_is_saved(home, way):
    agent = load_agent(home, SAVED_AS[way])
    assert (agent.name, agent.description, agent.model) == ("writer", "Draws maps. Note: ink only", "literal")
    assert agent.prompt == "Write well.\n\n---\nSign as Zoë."
    assert agent.tools == ("bash", "message_board")
    assert agent.volumes == (Volume("user", "/app/data", "rw"),)
    assert (agent.problems, agent.unusable, agent.bundled) == ((), "", False)


def test_gets_nothing_that_it_does_not_ask_for(home):
    agent = load_agent(home, agent_text("model: null\ntools:\nvolumes: []"))
    assert (agent.model, agent.tools, agent.memory, agent.volumes, agent.problems) == ("", (), False, (), ())
    agent = load_agent(home, agent_text("volumes: [{scope: run, mount: /shared}]"))
    assert agent.volumes == (Volume("run", "/shared", "ro"),)


@pytest.mark.parametrize(("written", "meant"), [('"false"', False), ("No", False), ("'true'", True)])
def test_memory(home, written, meant):
    assert load_agent(home, agent_text(f"memory: {written}")).memory is meant


def test_an_unknown_key_loads_with_a_warning(home):
    agent = load_agent(home, agent_text("tools: bash, web_search\nmemory: true\nicon: pen"))
    assert (agent.tools, agent.memory, agent.unusable) == (("bash", "web_search"), True, "")
    (problem,) = agent.problems
    assert str(problem).startswith(f"{agent.path}:6: 'icon' is ignored. The keys are: name, description, ")


@pytest.mark.parametrize(
    ("key", "meant"), [("networks", "network"), ("package", "packages"), ("mcps", "mcp")]
)
def test_a_near_miss_of_an_optional_key_only_warns(home, key, meant):
    agent = load_agent(home, agent_text(f"{key}: [a]"))
    assert agent.unusable == ""
    assert [each.message for each in agent.problems] == [f"{key!r} is ignored. Did you mean {meant!r}?"]


BOMB = "a0: &a0 [x, x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))
FAULTS = [
    (agent_text("tols: [bash]"), 4, "Did you mean 'tools'?"),
    (agent_text("tools:\n- bash\n- web-serch"), 6, "Did you mean 'web_search'?"),
    (agent_text("tools: [hammer]"), 4, "Choose from: bash, web_"),
    *(
        (agent_text(f"tools: [{name}]"), 4, "add the line 'memory: true'")
        for name in ("remember", "recall", "recall_all", "forget", "memory", "Remeber")
    ),
    (agent_text("tools: [post_message]"), 4, "Write 'message_board', which gives post_message."),
    (agent_text("tools: [read_file]"), 4, "every agent has read_file"),
    (agent_text("tools: {bash: true}"), 4, "list of names"),
    (agent_text("memory: maybe"), 4, "true or false"),
    (agent_text("model: [a, b]"), 4, "must be text"),
    (agent_text("tools: []\ntools: [bash]"), 5, "already set on line 4"),
    (agent_text("description: Again"), 4, "already set on line 3"),
    (agent_text("tools: [bash\nmemory: no\nmodel: literal"), 4, "Invalid YAML at 'tools: [bash'"),
    (agent_text('model: "literal\nmemory: no'), 4, "Invalid YAML at 'model: \"literal'"),
    (agent_text("model:literal\nmemory: no"), 4, "Put a space after 'model:'"),
    (agent_text('model: "a\\0"'), 4, "U+0000"),
    (agent_text("model: \x1b[0m"), 4, "U+001B"),
    (agent_text(BOMB), 5, "aliases"),
    (agent_text("tools: " + "[" * 200), 4, "nested deeper"),
    (agent_text(name="my writer"), 2, "cannot be a name"),
    (agent_text(name="Coordinator"), 2, "own meaning on the board"),
    (agent_text("# café").encode("cp1252"), 4, "Save the file as UTF-8"),
    (agent_text().encode("utf-16"), 1, "Save the file as UTF-8"),
    (agent_text().encode("utf-16-le"), 1, "Save the file as UTF-8"),
    (agent_text() + "x" * 300_000, 1, "limit of 256 KB"),
    (agent_text().replace("Write well.", ""), 1, "prompt is empty"),
    (agent_text().replace("---", "—"), 1, "three hyphens"),
    ("---\n" + agent_text(), 2, "frontmatter is empty"),
    ("", 1, "must begin with frontmatter"),
    ("---\nname: writer\nWrite well.", 1, "never closed"),
    ("---\n- writer\n---\nWrite well.", 2, "'key: value'"),
    (agent_text("volumes:\n- mount: /data\n  host: ./in_and_out"), 6, "Use 'scope: user'"),
    (agent_text("volumes: ['./x:/data:rw']"), 4, "cannot name a host path"),
    (agent_text("volumes:\n- mount: /data"), 5, "Add 'scope: user'"),
    (agent_text("volumes:\n- scope: user"), 5, "Add 'mount'"),
    (agent_text("volumes:\n- {scope: users, mount: /data}"), 5, "Did you mean 'user'?"),
    (agent_text("volumes:\n- {scope: user, mont: /data}"), 5, "Did you mean 'mount'?"),
    (agent_text("volumes:\n- {scope: user, mount: /data, mode: all}"), 5, "Choose from: ro, rw"),
]


@pytest.mark.parametrize(("content", "line", "cause"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_given_its_line_and_cause(home, content, line, cause):
    agent = load_agent(home, content)
    [(found_line, message)] = errors(agent)
    assert found_line == line
    assert cause in message
    assert agent.unusable == f"{agent.path}:{line}: {message}"


@pytest.mark.parametrize(
    ("mount", "reason"),
    [
        ("/", "whole system"),
        ("data2", "absolute path"),
        ("/mnt/../etc", "without '..'"),
        ("/a:rw", "no colon"),
        ("/app", "own files at /app/skills"),
        ("/app/skills/", "own files at /app/skills"),
        ("/work/notes", "own files at /work"),
        ("//etc", "system folder"),
        ("/lib64/x", "system folder"),
        ("/tmp", "system folder"),
        ("/files/in/", "overlaps the volume at /files/in"),
        ("/files/in/more", "overlaps the volume at /files/in"),
        ("/files", "overlaps the volume at /files/in"),
        ("/files/inbox", None),
        ("/library", None),
        ("/workspace", None),
    ],
)
def test_mounts(home, mount, reason):
    volumes = f"volumes:\n- {{scope: user, mount: /files/in}}\n- scope: run\n  mount: {mount}"
    agent = load_agent(home, agent_text(volumes))
    if reason:
        [(line, message)] = errors(agent)
        assert line == 7
        assert reason in message
    assert [volume.mount for volume in agent.volumes] == ["/files/in", *([] if reason else [mount])]
