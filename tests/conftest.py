import os

import pytest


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
