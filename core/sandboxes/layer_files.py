"""A layer's files: wheels that the host's pip fetches and unpacks. None of their code runs here."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from core.catalog.requirements import pinned
from core.sandboxes import inside, programs
from core.sandboxes.base import SandboxError
from core.sandboxes.wheels import Python

PIP = Path(__file__).with_name("guarded_pip.py")
PIP_SECONDS = 1800


def install(requirements: Sequence[str], folder: Path, python: Python | None = None) -> None:
    """Make `folder`, with packages for `python` or else for this very Python."""
    folder.mkdir()
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        (pins := scratch / "pins.txt").write_text("".join(f"{n}=={v}\n" for n, v in pinned().items()))
        _pip(["download", "--constraint", str(pins), "--dest", name], requirements, scratch, python)
        # Every sandbox has the pinned packages, and the constraint has held them to those versions.
        wheels = [
            str(path)
            for path in scratch.glob("*.whl")
            if canonicalize_name(path.name.split("-")[0]) not in pinned()
        ]
        if wheels:
            options = ["install", "--isolated", "--no-index", "--no-deps", "--target", str(folder)]
            _pip([*options, "--no-compile" if python else "--compile"], wheels, scratch, python)
    folder.chmod(0o755)


def _pip(options: list[str], wanted: Sequence[str], scratch: Path, python: Python | None) -> None:
    sandbox = {"python": str(inside.VENV / "bin" / "python"), "markers": python.markers if python else {}}
    command = [
        *(sys.executable, "-I", "-u", str(PIP), json.dumps(sandbox), *options),
        *(
            "--only-binary=:all:",
            "--no-input",
            "--no-color",
            "--progress-bar=off",
            "--disable-pip-version-check",
        ),
        *(python.options if python else ()),
        *("--", *wanted),
    ]
    try:
        done = subprocess.run(
            command,
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PIP_SECONDS,
            umask=0o022,
        )
    except subprocess.TimeoutExpired as error:
        raise SandboxError(f"pip did not finish within {PIP_SECONDS} seconds.") from error
    if done.returncode:
        raise SandboxError(_cause(done.stdout.decode(errors="replace")))


def _cause(output: str) -> str:
    """pip's own words, less its progress, its lists of versions and its general advice."""
    unreachable = re.findall(r"WARNING: Retrying .* broken by (.*)", output)
    said = output[max(output.find("ERROR: "), 0) :].partition("To fix this you could")[0]
    said = re.sub(r"ERROR: (Ignored the following.*)?", "", said)
    said = re.sub(r"\(from versions: .*((?:, [^,\n]+){5})\)", r"(from versions: …\1)", said)
    said = said.replace("The user requested (constraint)", "LangChain needs")
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    if unreachable:
        lines.append(f"The index could not be reached: {unreachable[-1]}")
    elif "No matching distribution" in said:
        lines.append("Check the name and version. A package that has no wheel cannot be installed.")
    return programs.tail("\n".join(lines).encode())
