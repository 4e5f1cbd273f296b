"""The programs that MCP servers are often started with and the standard sandbox lacks, and what to do."""

import json
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

ELSEWHERE = "Add the server by its address if it has one, or run it elsewhere and add it as a remote server"
OWN_BASE = f"{ELSEWHERE}, or set READYROOM_AGENT_BASE to an image that has this program."
PYTHON = "Name the server's package in the agent's `packages:`, and make the command the program it installs."
ADVICE = {
    **dict.fromkeys(("npx", "npm", "node", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno", "tsx"), OWN_BASE),
    **dict.fromkeys(("java", "jbang", "dotnet", "dnx", "go", "cargo", "ruby", "php"), OWN_BASE),
    **dict.fromkeys(("docker", "docker-compose", "podman"), f"It cannot start containers. {ELSEWHERE}."),
    **dict.fromkeys(("uvx", "uv", "pipx", "poetry"), PYTHON),
}
WRAPPER = re.compile(r"env( \w+=\S*)* |cmd(\.exe)? /c |(/bin/)?(ba)?sh -l?c (exec )?")
# A path anywhere else may lead into a volume or a skill.
HOST_PATH = re.compile(r"/(usr|opt|home|Users)/|~|[A-Za-z]:")
RUNNERS = (["uvx"], ["uv", "tool", "run"], ["pipx", "run"])
BARE_OPTIONS = ("-q", "--quiet", "--isolated", "--no-cache", "--refresh", "--native-tls")
PACKAGE = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,-]+\])?(?:@latest|@([\w.]+)|([<>=~]=?[\w.]+))?")


def lacking(command: Sequence[str]) -> tuple[str, str] | None:
    """The program as it is written, and what to do about it."""
    words = list(command[3:] if list(command[:2]) == ["env", "-C"] else command)  # From `cwd` in JSON.
    line = " ".join(words)
    while wrapper := WRAPPER.match(line):
        line = line[wrapper.end() :]
        words = line.split()
    if not words or ("/" in words[0] and not HOST_PATH.match(words[0])):
        return None
    program = re.sub(r"\.(exe|cmd)$", "", PureWindowsPath(words[0]).name.lower())
    if program not in ADVICE:
        return None
    return words[0], _as_package([program, *words[1:]]) or ADVICE[program]


def _as_package(words: list[str]) -> str:
    """For `uvx NAME` and its like. Empty where that would take a guess."""
    rest = next((words[len(runner) :] for runner in RUNNERS if words[: len(runner)] == runner), [])
    rest = [word for word in rest if word not in BARE_OPTIONS]
    source = ""
    if len(rest) > 1 and rest[0] in ("--from", "--spec"):
        _, source, *rest = rest
    if not rest or not (run := PACKAGE.fullmatch(rest[0])):
        return ""
    if not (package := PACKAGE.fullmatch(source or rest[0])):
        return ""
    name, extras, version, bound = package.groups("")
    wanted = name + extras + (f"=={version}" if version else bound)
    listed = json.dumps(wanted) if extras else wanted
    return f"Put `packages: [{listed}]` in the agent's file, and begin the command with `{run[1]}`."
