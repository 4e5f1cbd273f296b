"""Advice on commands whose program the sandbox lacks."""

import random
import shlex

import pytest

from agent_tools.link import AgentFailure
from agent_tools.mcp_programs import lacking


@pytest.mark.parametrize(
    ("command", "program", "advice"),
    [
        ("npx -y @acme/server", "npx", "READYROOM_AGENT_BASE"),
        ("cmd /c npx -y server", "npx", "remote server"),
        ("env -C '/data/my server' node index.js", "node", "remote server"),
        ("sh -c 'exec bunx server'", "bunx", "remote server"),
        ("/opt/homebrew/bin/node a.js", "/opt/homebrew/bin/node", "remote server"),
        (r"'C:\Program Files\npx.cmd' a", r"C:\Program Files\npx.cmd", "remote server"),
        ("docker run -i server", "docker", "cannot start containers"),
        ("uvx clock --zone UTC", "uvx", "[clock]` in the agent's file, and begin the command with `clock`"),
        ("uvx -q clock@latest", "uvx", "[clock]`"),
        ("uv tool run clock@1.2", "uv", "[clock==1.2]`"),
        ("pipx run clock", "pipx", "[clock]`"),
        ("uvx --from a[cli] b", "uvx", """["a[cli]"]` in the agent's file, and begin the command with `b`"""),
        ("uvx --from git+https://example.com/a b", "uvx", "Name the server's package"),
        ("uvx --python 3.12 clock", "uvx", "Name the server's package"),
        ("uv run server.py", "uv", "Name the server's package"),
    ],
)
def test_the_advice_fits_the_program(command, program, advice):
    found = lacking(shlex.split(command))
    assert found[0] == program and advice in found[1]


@pytest.mark.parametrize("command", ["", "python node", "clock", "/data/bin/node a.js", "env -C /data"])
def test_a_program_that_may_be_there_gets_none(command):
    assert lacking(command.split()) is None


def test_any_command_is_taken():
    dice = random.Random(1)
    words = ["uvx", "uv", "tool", "run", "env", "-C", "sh", "-c", "--from", "a@", "a=b", "", " ", "["]
    for _ in range(3000):
        found = lacking(dice.choices(words, k=dice.randrange(6)))
        assert found is None or (found[0] in ("uvx", "uv") and "packages:" in found[1])


@pytest.mark.parametrize("command", [["npx", "a"], ["/bin/sh", "-c", "npx a"]])
def test_the_failure_to_start_gives_it_too(command, tmp_path):
    from agent_tools.mcp_stdio import Program  # noqa: PLC0415 (it loads the SDK)

    described = {"name": "a", "seconds": 5, "command": command, "env": {"PATH": str(tmp_path)}}
    with pytest.raises(
        AgentFailure, match="no program 'npx' in the sandbox\\. Add the server by its address"
    ):
        Program(described, tmp_path).start()
