from tests.support.browser import page, room, room_page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, run, specialist, web  # noqa: F401
