"""The shell script, in a checkout with no requirements and a launcher that prints what it was given."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from core.launcher.home import CHECKOUT

pytestmark = pytest.mark.long


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout 50%"
    (root / "core").mkdir(parents=True)
    shutil.copy(CHECKOUT / "run", root)
    (root / "core/launcher.py").write_text("import os, sys; print(os.getcwd(), sys.argv[1:])")
    (root / "requirements.txt").write_text("")
    return root


def run(checkout, path=f"{Path(sys.executable).parent}:{os.defpath}"):
    command = [checkout / "run", "two words", "$*"]
    return subprocess.run(command, cwd="/", env={"PATH": path}, capture_output=True, text=True)


def test_the_environment_is_made_once_and_again_when_moved(checkout):
    first, second = run(checkout), run(checkout)
    assert first.stdout == second.stdout == "/ ['two words', '$*']\n"
    assert "Making the virtual environment" in first.stderr
    assert second.stderr == ""

    (checkout / "requirements.txt").write_text("--no-such-option")
    for _ in range(2):
        failed = run(checkout)
        assert (failed.returncode, failed.stdout) == (1, "")
        assert "pip could not install requirements.txt" in failed.stderr

    (checkout / "requirements.txt").write_text("")
    moved = checkout.rename(checkout.with_name("moved"))
    assert run(moved).stdout == first.stdout
    assert str(moved) in (moved / ".venv/bin/pip3").read_text()


@pytest.mark.parametrize(
    ("python", "advice"),
    [("exit 1", "needs Python 3.11"), ('case "$*" in *ensurepip*) exit 1;; esac', "install python3-venv")],
)
def test_it_names_what_a_half_made_environment_lacks(checkout, tmp_path, python, advice):
    (checkout / ".venv/bin").mkdir(parents=True)
    (tmp_path / "python3").write_text(f"#!/bin/sh\n{python}\n")
    (tmp_path / "python3").chmod(0o755)
    for name in ("readlink", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    failed = run(checkout, path=str(tmp_path))
    assert failed.returncode == 1
    assert advice in failed.stderr
