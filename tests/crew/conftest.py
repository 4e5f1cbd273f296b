import subprocess
import sys

import pytest

from core.catalog.skills import staged_skills
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import owner  # noqa: F401


@pytest.fixture
def query(tmp_path):
    """Runs the data-analysis script in `tmp_path`, and returns what it printed."""
    script = staged_skills() / "data-analysis/scripts/query.py"

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, script, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    return run
