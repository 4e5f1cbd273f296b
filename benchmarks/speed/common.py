"""What the parts share."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tests.support.play import bash, dispatch, is_coordinator, turn
from tests.support.room import Room
from tests.support.standin import Reply

Rows = Iterator[tuple[str, str, str]]  # measure, result, target


def plain_job(specialists: int, seconds: float) -> Callable[[Any], Reply]:
    """Dispatch, one shell call each, their answers, the report: four model calls in a row."""

    def script(request: Any) -> Reply:
        time.sleep(max(0, request.received + seconds - time.time()))
        if turn(request):
            return Reply("Done.")
        return dispatch(*["Say hello."] * specialists) if is_coordinator(request) else bash("echo hello")

    return script


def launch(room: Room, briefing: int) -> int:
    return room.api(f"briefings/{briefing}/launch", {})["id"]


def ended_at(room: Room, run_id: int) -> float:
    room.reach(run_id, "completed", timeout=600)
    (run,) = room.sql("SELECT finished_at, warnings FROM core_run WHERE id = %s", run_id)
    assert not run["warnings"], run
    return run["finished_at"].timestamp()


def briefing_without_spares(room: Room) -> int:
    """One whose last run dispatched nobody, so that no sandbox is started ahead for the next."""
    room.model.script = lambda request: Reply("Done.")
    ended_at(room, launch(room, briefing := room.brief()))
    rest(room)
    return briefing


def rest(room: Room) -> None:
    room.until(lambda: not room.containers())
    room.model.requests.clear()


def seconds(values: Sequence[float]) -> str:
    return f"{statistics.median(values):.2f} s (worst {max(values):.2f})"


def milliseconds(values: Sequence[float]) -> str:
    return f"{statistics.median(values) * 1000:.0f} ms (worst {max(values) * 1000:.0f})"
