"""What the host makes of an engine's answers. tests/sandboxes shows that real engines give these."""

import os

import pytest

from agent_tools.shapes import Report
from core.sandboxes.base import Ending, Unreachable
from core.sandboxes.host import Host
from tests.runs.conftest import fresh

REPORT = Report(status="completed", text="From the file.").model_dump_json()


class Engine:
    def __init__(self, ending):
        self._ending = ending

    def survey(self):
        if self._ending is None:
            raise Unreachable("Docker did not answer.")
        return {}

    def ending(self, name):
        return self._ending


def reap(ending):
    Host(lambda: Engine(ending)).reap()


@pytest.fixture
def report_file(attempt, home):
    folder = home / "runs" / str(attempt.run_id) / "output" / attempt.id.hex
    folder.mkdir(parents=True)
    return folder / "report.json"


def test_an_engine_that_does_not_answer_is_not_a_dead_sandbox(attempt):
    with pytest.raises(Unreachable):
        reap(None)
    assert fresh(attempt).ended_at is None


def test_a_sandbox_that_ran_out_of_memory_is_named_and_not_tried_again(specialist, attempt):
    reap(Ending(137, out_of_memory=True))
    assert fresh(specialist).status == "failed" and specialist.error_message.startswith("Out of memory")


def test_another_hosts_sandbox_is_left_alone(attempt, settings):
    settings.HOST_NAME = "second"
    reap(Ending(None))
    assert fresh(attempt).ended_at is None


def test_a_report_that_was_left_behind_is_taken(specialist, report_file):
    report_file.write_text(REPORT)
    reap(Ending(137))
    assert (fresh(specialist).status, specialist.report) == ("completed", "From the file.")


@pytest.mark.parametrize("left", ["link", "pipe", "folder", "half"])
def test_only_a_whole_report_in_a_regular_file_is_taken(specialist, report_file, tmp_path, left):
    (outside := tmp_path / "outside.json").write_text(REPORT)
    {
        "link": lambda: report_file.symlink_to(outside),
        "pipe": lambda: os.mkfifo(report_file),
        "folder": report_file.mkdir,
        "half": lambda: report_file.write_text(REPORT[:20]),
    }[left]()
    reap(Ending(137))
    assert (fresh(specialist).status, specialist.crashes) == ("pending", 1)
