import os
import stat
import subprocess
import sys

import pytest

from core.launcher import environment
from core.launcher.console import LaunchError
from core.launcher.home import CHECKOUT, Home


@pytest.fixture
def load(tmp_path):
    def load(checkout="", **real):
        file = tmp_path / "checkout" / ".env"
        file.parent.mkdir(exist_ok=True)
        file.write_text(checkout)
        return environment.load(
            {"READYROOM_ENV_FILE": str(file), "READYROOM_HOME": str(tmp_path / "h")} | real
        )

    return load


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_environment_wins_then_the_home_then_the_checkout(load, tmp_path):
    (tmp_path / "h").mkdir()
    (tmp_path / "h" / ".env").write_text("A=home\nB=home\nC=\n")
    variables = load("A=checkout\nB=checkout\nC=checkout\n", A="real", B="", D="").variables
    assert [variables.get(name) for name in "ABCD"] == ["real", "home", "checkout", None]


def test_a_relative_home_starts_from_where_it_was_written(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "owner"))
    assert load(READYROOM_HOME="here").home.path == tmp_path / "here"
    assert load("READYROOM_HOME=there", READYROOM_HOME="").home.path == tmp_path / "checkout" / "there"
    assert load("READYROOM_HOME=~/mine", READYROOM_HOME="").home.path == tmp_path / "owner" / "mine"


def test_only_the_servers_that_were_not_given_are_private(load):
    assert load().servers == ("postgres", "redis")
    given = load("REDIS_URL=redis://cache.example/2")
    assert given.servers == ("postgres",)
    assert given.variables["REDIS_URL"] == "redis://cache.example/2"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("READYROOM_PORT", "80a"),
        ("READYROOM_PORT", "0"),
        ("READYROOM_PORT", "70000"),
        ("DATABASE_URL", "sqlite:///db"),
        ("REDIS_URL", "cache.example:6379"),
        ("READYROOM_HOME", str(CHECKOUT / "run")),
        ("READYROOM_ENV_FILE", "absent.env"),
    ],
)
def test_a_bad_setting_is_named(load, name, value):
    with pytest.raises(LaunchError, match=name):
        load(**{name: value})


def test_the_home_is_private_and_keeps_its_key(load, tmp_path):
    previous = os.umask(0o077)
    try:
        first = load()
    finally:
        os.umask(previous)
    home = first.home.path
    assert (mode(home), mode(home / "secret_key"), mode(home / "sockets/gateway")) == (0o700, 0o600, 0o755)
    key = first.variables["READYROOM_SECRET_KEY"]
    assert len(key) >= 50
    assert load().variables["READYROOM_SECRET_KEY"] == key
    assert load(READYROOM_HOME=str(tmp_path / "other")).variables["READYROOM_SECRET_KEY"] != key


def test_another_users_installation_is_refused(load, monkeypatch):
    load()
    other = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: other)
    with pytest.raises(LaunchError, match="belongs to user"):
        load()


@pytest.mark.parametrize("trouble", ["open to others", "a link"])
def test_the_shortcut_is_made_only_in_a_private_folder(tmp_path, monkeypatch, trouble):
    monkeypatch.setattr("core.launcher.home.SHORTCUTS", tmp_path)
    home = Home(tmp_path / "home")
    if trouble == "a link":
        (tmp_path / "elsewhere").mkdir(0o700)
        home.shortcut.parent.symlink_to(tmp_path / "elsewhere")
    else:
        home.shortcut.parent.mkdir()
        home.shortcut.parent.chmod(0o777)
    with pytest.raises(LaunchError, match="only you can use"):
        home.link()
    assert not home.shortcut.is_symlink()


def test_an_isolated_installation_gets_nothing_of_the_users(tmp_path):
    theirs = dict.fromkeys(["DATABASE_URL", "REDIS_URL", "READYROOM_SECRET_KEY", "OPENAI_API_KEY"], "theirs")
    variables = environment.load(environment.isolated(theirs | {"LANG": "C"}, tmp_path / "h")).variables
    assert "theirs" not in variables.values()
    assert (variables["LANG"], variables["READYROOM_ENV_FILE"]) == ("C", os.devnull)


def test_the_launcher_imports_no_django():
    code = "import sys, core.launcher.__main__; print('django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True) == "False\n"
