import pytest
import time_machine

from tests.schedules.clock import at
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, web  # noqa: F401


@pytest.fixture
def clock():
    with time_machine.travel(at("03-01 08:30"), tick=False) as traveller:
        yield traveller
