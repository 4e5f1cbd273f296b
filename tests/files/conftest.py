import pytest

from core.files.access import user_folder
from core.files.runs import run_folder
from core.runs.state import change
from tests.files.disk import fill
from tests.support.browser import page, room, room_page  # noqa: F401
from tests.web.fixtures import api, briefing, other, owner, run, specialist, web  # noqa: F401


@pytest.fixture
def folder(owner):  # noqa: F811
    return user_folder(owner.pk)


@pytest.fixture
def made(specialist):  # noqa: F811
    """The folder of a run that has shared a file, and whose specialist has left a result and a cache."""
    change(specialist, workspace="w")
    files = {"shared/count": "3\n", "work/w/out/report.md": "# Done\n", "work/w/.cache/pip": "scratch"}
    return fill(run_folder(specialist.run_id), files)
