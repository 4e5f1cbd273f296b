import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share an installation run in one process, so that it is started once."""
    for item in items:
        group = item.path.parent.name
        if group not in ("e2e", "faults", "sandboxes"):
            shares_room = {"room", "room_page"} & set(item.fixturenames)
            group = "room" if shares_room else f"{group}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(autouse=True)
def home(settings, tmp_path, monkeypatch):
    """Every test has an empty home and none of the developer's provider settings."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_")):
            monkeypatch.delenv(name)
    settings.DEFAULT_MODEL = ""
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    return settings.HOME
