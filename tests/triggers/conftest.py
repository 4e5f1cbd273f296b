import pytest

from tests.egress.sites import Site
from tests.schedules.conftest import clock  # noqa: F401
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, web  # noqa: F401


@pytest.fixture
def site(settings):
    settings.PRIVATE_HOSTS = ["localhost"]
    with Site() as server:
        yield server
