import pytest

from tests.support.browser import page, room, room_page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, run, specialist, web  # noqa: F401


@pytest.fixture
def with_a_model(settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    settings.DEFAULT_MODEL = "openai:gpt-5"
