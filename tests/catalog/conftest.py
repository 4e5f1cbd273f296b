import pytest

from tests.support.browser import page, room, room_page  # noqa: F401
from tests.web.fixtures import api, other, owner, web, web_client  # noqa: F401


@pytest.fixture
def as_admin(other):  # noqa: F811
    return web_client(other)
