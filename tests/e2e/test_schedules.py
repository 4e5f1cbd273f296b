"""The real `beat` fires real runs."""

import psutil
import pytest
import redis

from core.launcher.serve import health_trouble
from tests.support.play import bash, dispatch, echo, heard, play, use
from tests.support.room import MODEL


@pytest.fixture
def schedule(room):
    def make(text, content):
        body = {"title": "Prices", "content": content, "coordinator_model": MODEL, "schedule_text": text}
        return room.api("briefings", body)["id"]

    yield make
    room.sql("DELETE FROM core_schedule")


def fired(room, briefing, count):
    def runs():
        slots = room.api(f"schedules/{briefing}/slots")["results"]
        return len(found := [slot["run"] for slot in slots if slot["run"]]) >= count and found

    return room.outcome(room.until(runs, "fire")[0])


def test_beat_fires_a_run_that_compares_with_the_last_and_moves_its_schedule(room, model, schedule):
    briefing = schedule("0 9 1 1 *", "Check the prices, and tell me what changed.")
    model.script = play(coordinator=[dispatch("a"), "Apples cost 3."], a=[bash("echo 3"), echo])
    room.sql("UPDATE core_schedule SET next_at = now()")  # so as not to wait for a whole minute
    assert fired(room, briefing, 1)["coordinator_report"] == "Apples cost 3."
    assert room.sql("SELECT task FROM django_celery_beat_periodictask") == [{"task": "readyroom.tick"}]

    model.requests.clear()
    model.script = play(coordinator=[use("manage_schedule", schedule_text="0 9 1 7 *"), echo])
    room.sql("UPDATE core_schedule SET next_at = now()")
    second = fired(room, briefing, 2)
    assert "Apples cost 3." in heard(model.requests[0])[-1]
    assert "-07-01 09:00" in second["coordinator_report"]
    assert "I changed the schedule" in room.board(second["id"])[0]["text"]
    assert room.api(f"briefings/{briefing}")["schedule_text"] == "0 9 1 7 *"


@pytest.mark.long
def test_a_hung_beat_is_reported_and_its_slot_survives_kills_and_an_empty_redis(room, model, schedule):
    model.script = play(coordinator=["Done."])
    psutil.Process(room.pid("beat")).suspend()
    try:
        briefing = schedule("* * * * *", "Go.")
        assert "beat" in room.until(lambda: health_trouble(room.port), "miss beat")
        room.until(lambda: room.sql("SELECT 1 FROM core_schedule WHERE next_at < now()"), "reach the slot")
        assert not room.api(f"schedules/{briefing}")["slots"]
    finally:
        room.kill("beat")
    assert fired(room, briefing, 1)["status"] == "completed"

    with redis.Redis.from_url(room.redis_url) as client:
        client.flushall()
    for program in ("postgres", "redis", "worker"):
        room.kill(program)
    room.wait_healthy()
    assert fired(room, briefing, 2)["status"] == "completed"
    slots = room.sql("SELECT run_id FROM core_slot WHERE briefing_id = %s AND run_id > 0", briefing)
    assert len(slots) == len(room.sql("SELECT id FROM core_run WHERE briefing_id = %s", briefing))
