import pytest

from core.runs import attempts
from core.runs.models import Attempt
from tests.web.fixtures import briefing, on_a_model, owner, run, specialist  # noqa: F401


def start(specialist):  # noqa: F811
    """Returns the attempt and its token."""
    attempt = Attempt(run_id=specialist.run_id, agent_name=specialist.agent_name)
    return attempt, attempts.begin(attempt, specialist)


def fresh(row):
    row.refresh_from_db()
    return row


@pytest.fixture
def attempt(specialist):  # noqa: F811
    return start(specialist)[0]
