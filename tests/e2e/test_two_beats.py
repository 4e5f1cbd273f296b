"""A second `beat`, as when someone starts one by hand beside the installation's own."""

import subprocess
from contextlib import contextmanager

import psutil
import pytest

from tests.support.play import play
from tests.support.room import MODEL

BRIEFINGS = 10


@contextmanager
def twin_of(process):
    with subprocess.Popen(process.cmdline(), cwd=process.cwd(), env=process.environ()) as twin:
        try:
            yield twin
        finally:
            twin.kill()


@pytest.mark.long
def test_two_beats_make_one_run_of_each_slot(room, model):
    def hear(ticks):
        heard = set()
        room.until(
            lambda: heard.add(room.sql("SELECT * FROM core_pulse")[0]["seen_at"]) or len(heard) > ticks
        )

    model.script = play(coordinator=["Done."])
    # A slot that came twice would queue, and so make a second run, instead of being skipped.
    body = {"title": "Twice", "content": "Go.", "schedule_text": "0 9 1 1 *", "schedule_overlap": "queue"}
    ids = [room.api("briefings", body | {"coordinator_model": MODEL})["id"] for _ in range(BRIEFINGS)]
    first = psutil.Process(room.pid("beat"))
    with twin_of(first) as second:
        first.suspend()
        try:
            hear(ticks=3)  # The second is at work.
        finally:
            first.resume()
        room.sql("UPDATE core_schedule SET next_at = now() WHERE briefing_id = ANY(%s)", ids)
        hear(ticks=4)
        assert second.poll() is None

    def rows(table):
        return room.sql(f"SELECT * FROM {table} WHERE briefing_id = ANY(%s) ORDER BY briefing_id", ids)

    room.until(lambda: len(rows("core_run")) >= BRIEFINGS, "fire")
    room.sql("DELETE FROM core_schedule WHERE briefing_id = ANY(%s)", ids)
    assert {room.outcome(run["id"])["status"] for run in rows("core_run")} == {"completed"}
    assert [run["briefing_id"] for run in rows("core_run")] == ids
    assert [slot["run_id"] for slot in rows("core_slot")] == [run["id"] for run in rows("core_run")]
    assert len(room.sql("SELECT 1 FROM django_celery_beat_periodictask")) == 1
