import importlib
import sys

import pytest

from agent_tools import bundle


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package that has been bundled, and whose sources would now fail."""
    sources = {"__init__.py": "from bundled.part import ANSWER", "part.py": "ANSWER = 42"}
    (folder := tmp_path / "bundled").mkdir()
    for name, text in sources.items():
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(bundle, "BUNDLE", tmp_path / "imports.bundle")
    importlib.import_module("bundled")
    with monkeypatch.context() as only:
        only.setattr(sys, "modules", {name: sys.modules.pop(name) for name in ("bundled", "bundled.part")})
        bundle.write()
    for name in sources:
        (folder / name).write_text("raise ImportError")
    yield folder
    del sys.modules["bundled"], sys.modules["bundled.part"]


def test_modules_come_from_the_bundle_and_keep_their_paths(package):
    with bundle.in_use():
        module = importlib.import_module("bundled")
    assert (module.ANSWER, module.__path__) == (42, [str(package)])
    assert module.part.__file__ == str(package / "part.py")


def test_a_package_that_is_put_off_runs_when_it_is_first_used(package, monkeypatch):
    monkeypatch.setattr(bundle, "ON_FIRST_USE", {"bundled"})
    with bundle.in_use():
        importlib.import_module("bundled.part")
    module = sys.modules["bundled"]
    assert "ANSWER" not in vars(module)
    assert module.ANSWER == 42 and not hasattr(module, "other")
