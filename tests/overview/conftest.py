from tests.support.browser import page, room, room_page, visitor  # noqa: F401
from tests.web.fixtures import api, briefing, on_a_model, other, owner, run, specialist, web  # noqa: F401
