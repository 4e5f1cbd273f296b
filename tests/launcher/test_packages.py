"""Installing, against stand-ins for apt and sudo that record what they are asked."""

import io
import os
import shutil

import pytest

from core.launcher import packages
from core.launcher.console import LaunchError

INSTALL = "apt-get install -y --no-install-recommends sample-server"


@pytest.fixture
def asked(tmp_path, monkeypatch):
    record = tmp_path / "asked"
    record.write_text("")
    for name in ("apt-get", "invoke-rc.d", "update-rc.d", "sudo"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{record}"\n')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    sample = packages.Package("Sample", "sample-server", lambda: INSTALL in record.read_text(), "sample")
    monkeypatch.setitem(packages.PACKAGES, "sample", sample)
    monkeypatch.setattr(packages, "SERVICES", tmp_path)
    monkeypatch.setattr(os, "getuid", lambda: 0)
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda: record.read_text().splitlines()


def answer(monkeypatch, text, terminal=True):
    keyboard = io.StringIO(text)
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setattr(os, "getuid", lambda: 1000)


def test_root_installs_once_and_stops_the_system_wide_server(asked):
    packages.require(["sample"])
    packages.require(["sample"])
    assert asked() == ["apt-get update -qq", INSTALL, "invoke-rc.d sample stop", "update-rc.d sample disable"]


def test_a_service_that_was_there_before_is_left_alone(asked, tmp_path):
    (tmp_path / "sample").touch()
    packages.require(["sample"])
    assert asked() == ["apt-get update -qq", INSTALL]


def test_sudo_is_used_after_a_yes(asked, monkeypatch):
    answer(monkeypatch, "Y\n")
    packages.require(["sample"])
    assert f"sudo env DEBIAN_FRONTEND=noninteractive {INSTALL}" in asked()


@pytest.mark.parametrize(("text", "terminal"), [("n\n", True), ("\n", True), ("y\n", False)])
def test_without_a_yes_the_command_is_only_named(asked, monkeypatch, text, terminal):
    answer(monkeypatch, text, terminal)
    with pytest.raises(LaunchError, match=f"sudo {INSTALL}"):
        packages.require(["sample"])
    assert asked() == []


def test_a_failed_install_shows_what_apt_said(asked, tmp_path):
    (tmp_path / "apt-get").write_text("#!/bin/sh\necho 'E: disk full' >&2; exit 100\n")
    with pytest.raises(LaunchError, match="E: disk full"):
        packages.require(["sample"])


def test_without_apt_it_names_what_to_install(asked, tmp_path):
    (tmp_path / "apt-get").unlink()
    with pytest.raises(LaunchError, match="Install Sample with this system's package manager"):
        packages.require(["sample"])
