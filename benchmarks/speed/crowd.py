"""Many runs, and many people watching."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.speed.common import (
    Rows,
    briefing_without_spares,
    ended_at,
    launch,
    milliseconds,
    plain_job,
    rest,
)
from benchmarks.speed.job import CALL
from benchmarks.speed.memory import pss
from tests.support.play import play, post, turn
from tests.support.room import Room
from tests.support.standin import Reply

PARKED, AT_ONCE, STREAMS, POSTS = 1000, 50, 200, 30
ASKING = play(coordinator=[post("Shall I?", wait=True), "Done."])


def many_runs(room: Room) -> Rows:
    briefing = briefing_without_spares(room)
    room.model.script = ASKING
    waiting = "SELECT count(*) FROM core_run WHERE status = 'waiting'"
    parked = [launch(room, briefing) for _ in range(PARKED)]
    room.until(lambda: room.sql(waiting)[0]["count"] == PARKED, timeout=900)
    time.sleep(5)
    held = room.sql("SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in%%'")[0]["count"]
    result = f"{len(room.containers())} containers, {held} transactions, {pss(room).total():.0f} MiB (PSS)"
    yield f"Held by {PARKED:,} parked runs", result, ""

    # Nobody is answered until all are asking, so this ends only if all advance at once.
    together = threading.Barrier(AT_ONCE, timeout=120)

    def script(request: Any) -> Reply:
        together.wait()
        time.sleep(CALL)
        return Reply("Done.") if turn(request) else post("Halfway.")

    room.model.script, began = script, time.time()
    with ThreadPoolExecutor(4) as clients:
        runs = list(clients.map(lambda _: launch(room, briefing), range(AT_ONCE)))
    took = max(ended_at(room, each) for each in runs) - began
    result = f"{AT_ONCE}: two calls of {CALL:.0f} s each took them all {took:.1f} s"
    yield f"Runs that advance at once, with {PARKED:,} parked", result, str(AT_ONCE)

    room.model.script, began = plain_job(1, CALL), time.time()
    took = ended_at(room, room.begin()) - began
    yield f"Launch to report, N = 1, with {PARKED:,} parked", f"{took:.2f} s", ""

    room.model.script, began = ASKING, time.time()
    room.api(f"runs/{parked[0]}/messages", {"text": "Yes."})
    took = ended_at(room, parked[0]) - began
    yield "Answer to a parked run's end, with an instant model", f"{took:.2f} s", ""


def streams(room: Room) -> Rows:
    briefing = briefing_without_spares(room)
    room.model.script = ASKING
    room.reach(run_id := launch(room, briefing), "waiting")
    rest(room)
    delays = asyncio.run(_watch(room, run_id, _cookie(room)))
    yield f"Board post to the last of {STREAMS} tabs on one run", milliseconds(delays), "100 ms"


def _cookie(room: Room) -> str:
    code = (
        "from django.test import Client; client = Client(); client.force_login(User.objects.earliest('id')); "
        "print(client.cookies.output(attrs=[], header='').strip().split(';')[0])"
    )
    return room.command("shell", "-v0", "-c", code).stdout.strip()


async def _watch(room: Room, run_id: int, cookie: str) -> list[float]:
    """Each connection asks for what a tab on the run's page does."""
    request = f"GET /runs/{run_id}/events/ HTTP/1.1\r\nHost: localhost\r\nCookie: {cookie}\r\n\r\n"
    tabs = [await asyncio.open_connection("127.0.0.1", room.port, limit=2**22) for _ in range(STREAMS)]
    for reader, writer in tabs:
        writer.write(request.encode())
        assert b" 200 " in await reader.readline()
    delays = []
    for number in range(POSTS):
        await asyncio.sleep(0.5)
        began, text = time.perf_counter(), f"Post {number} is here."
        posting = asyncio.to_thread(room.api, f"runs/{run_id}/messages", {"text": f"@nobody {text}"})
        arrivals = asyncio.gather(*(reader.readuntil(text.encode()) for reader, _ in tabs))
        posted = asyncio.ensure_future(posting)
        await asyncio.wait_for(arrivals, 30)
        delays.append(time.perf_counter() - began)
        await posted
    for _, writer in tabs:
        writer.close()
    return delays
