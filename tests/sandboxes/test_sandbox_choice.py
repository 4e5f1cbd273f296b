import socket
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from core.sandboxes import bubblewrap_view, choice, engine, programs
from core.sandboxes.base import Mount, SandboxError, Spec, Unreachable
from core.sandboxes.bubblewrap import Bubblewrap
from core.sandboxes.docker import Docker
from tests.support.sandboxes import Probes


@pytest.fixture(autouse=True)
def automatic(settings):
    settings.SANDBOX = ""


@pytest.fixture
def stop_engine(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:

        def stop():
            monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/docker.sock")
            return f"{folder}/docker.sock"

        yield stop


@pytest.mark.parametrize(
    ("value", "kind"), [("docker", "docker"), (" Bubblewrap", "bubblewrap"), ("", "docker")]
)
def test_the_setting_decides_and_docker_is_the_default(settings, value, kind):
    settings.SANDBOX = value
    assert choice.choose().kind == kind


def test_a_bad_setting_names_the_good_ones(settings):
    settings.SANDBOX = "none"
    with pytest.raises(SandboxError, match=r"READYROOM_SANDBOX is 'none'.* docker or bubblewrap"):
        choice.choose()


def test_with_no_engine_it_is_bubblewrap(stop_engine):
    stop_engine()
    assert choice.choose().kind == "bubblewrap"


def test_with_neither_it_says_what_to_install(stop_engine, monkeypatch):
    stop_engine()
    monkeypatch.setattr(programs.shutil, "which", lambda name, path: None if name == "bwrap" else name)
    with pytest.raises(SandboxError, match=r"(?s)start Docker.*Install the package bubblewrap"):
        choice.choose()


def test_an_installation_that_used_docker_waits_for_it(stop_engine):
    assert choice.choose().kind == "docker"
    stop_engine()
    with pytest.raises(Unreachable, match="READYROOM_SANDBOX=bubblewrap"):
        choice.choose()


def test_an_engine_that_does_not_answer_is_never_taken_for_a_missing_container(stop_engine, monkeypatch):
    path = stop_engine()
    monkeypatch.setattr(engine, "connect", partial(engine.connect, timeout=0.05))
    sandbox = Docker()
    calls = [
        sandbox.check,
        sandbox.survey,
        partial(sandbox.start, Spec("a", "token", ())),
        partial(sandbox.ending, "a"),
        partial(sandbox.remove, "a"),
    ]
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(path)
        for _ in ("refuses", "hangs"):
            for call in calls:
                with pytest.raises(Unreachable):
                    call()
            silent.listen()


def test_bubblewrap_hides_a_checkout_and_a_home_inside_a_system_folder(settings, monkeypatch, tmp_path):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        system = Path(name)
        system.chmod(0o755)
        settings.BASE_DIR, settings.HOME = system / "checkout", system / "closed" / "home"
        (system / "closed").mkdir(mode=0o700)
        for folder in (settings.BASE_DIR, settings.HOME, system / "bin"):
            folder.mkdir()
            (folder / "file").touch()
        monkeypatch.setattr(bubblewrap_view, "SYSTEM", (*bubblewrap_view.SYSTEM, name))
        with closing(Probes(Bubblewrap(), tmp_path)) as probes:
            seen = probes.ask(f"answer([folder for folder, _, files in os.walk({name!r}) if files])")
    assert seen == [f"{name}/bin"]


def test_bubblewrap_refuses_a_mount_that_would_hide_python(tmp_path):
    with pytest.raises(SandboxError, match="would hide Python"):
        Bubblewrap().start(Spec("a", "token", (Mount(tmp_path, str(bubblewrap_view.PYTHON.parent)),)))
