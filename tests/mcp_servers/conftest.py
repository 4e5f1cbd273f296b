import pytest

from tests.accounts.conftest import admin_api, admin_web, bound_socket  # noqa: F401
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, run, specialist, web  # noqa: F401


@pytest.fixture
def hosted():
    from tests.mcp_servers.hosting import Hosted  # noqa: PLC0415 (it loads the SDK)

    with Hosted() as server:
        yield server


@pytest.fixture
def helpdesk(home):
    """An agent that is granted `tracker`."""
    (home / "agents").mkdir(exist_ok=True)
    (home / "agents" / "helpdesk.md").write_text("---\ndescription: Helps.\nmcp: [Tracker]\n---\nHelp.\n")
