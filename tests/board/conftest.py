from tests.web.fixtures import api, briefing, on_a_model, other, owner, run, specialist, web  # noqa: F401
