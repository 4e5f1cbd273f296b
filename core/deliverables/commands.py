"""A command as a task for the `literal` model, and what its sandbox then reported."""

import re
from typing import Any

from core.deliverables.finding import Finding
from core.runs.models import AgentRun, Run
from core.runs.specialists import IS_CHECKER

VOLUMES = [
    {"scope": "user", "mount": "/data", "mode": "ro"},
    {"scope": "run", "mount": "/shared", "mode": "rw"},
]
MAX_OUTPUT = 2_000
RAN = "Block 1 of 1 failed.\n"
ENDING = re.compile(r"\[(?:Exit code (-?\d+)|([^\[\]]+))\]")


def definition(run: Run) -> dict[str, Any]:
    """With the packages that the work was done with, and none of its agents' tools or network."""
    done = run.agent_runs.filter(status=AgentRun.Status.COMPLETED).exclude(IS_CHECKER)
    team = list(done.values_list("definition", flat=True))
    return {
        "prompt": "",
        "tools": ["bash"],
        "volumes": VOLUMES,
        "packages": sorted({name for each in team for name in each.get("packages", ())}),
        "skill_packages": dict(pair for each in team for pair in each.get("skill_packages", {}).items()),
    }


def task(command: str) -> str:
    # Longer than any run of backticks in the command, which so cannot end its block.
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", command))])
    return f"{fence}sh\nset -e; cd /shared; {command}\n{fence}"


def was_interrupted(checker: AgentRun) -> bool:
    """Its sandbox died under it, which says nothing about the work."""
    return checker.error_message.startswith(f"{RAN}Interrupted:") and not checker.error_message.endswith("]")


def finding(checker: AgentRun) -> Finding:
    if not checker.error_message:
        output = "" if checker.report == "[No output]" else checker.report
        return Finding(True, "Exit code 0.", exit_code=0, output=_end_of(output))
    output, _, last = checker.error_message.removeprefix(RAN).rpartition("\n")
    if not (checker.error_message.startswith(RAN) and (ending := ENDING.fullmatch(last))):
        return Finding(False, f"It did not run to its end. {checker.error_message.removeprefix(RAN)[:500]}")
    code = int(ending[1]) if ending[1] else None
    return Finding(False, f"{last[1:-1]}.", exit_code=code, output=_end_of(output))


def _end_of(output: str) -> str:
    return output if len(output) <= MAX_OUTPUT else f"…{output[-MAX_OUTPUT:]}"
