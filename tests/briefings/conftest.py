import pytest

from core.briefings import actions
from core.briefings.models import Briefing
from tests.support.browser import page, room, room_page  # noqa: F401
from tests.web.fixtures import api, other, owner, web  # noqa: F401


@pytest.fixture
def briefing(owner):  # noqa: F811
    return actions.save(Briefing(owner=owner, title="Count the orders", content="@generalist Count them."))
