"""One run at a time."""

import json
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, messages_to_dict

from agent_tools import layout
from agent_tools.gateway import Gateway
from benchmarks.speed.common import (
    Rows,
    briefing_without_spares,
    ended_at,
    launch,
    milliseconds,
    plain_job,
    rest,
    seconds,
)
from core.launcher.home import Home
from tests.support.play import bash, dispatch, is_coordinator, play
from tests.support.room import Room
from tests.support.standin import Reply

CALL = 2.0
FLOOR = 4 * CALL
TARGETS = {1: 1.06, 4: 1.2, 8: 1.5}
REPEATS = 5


def launch_to_report(room: Room) -> Rows:
    handovers, calls, ahead = [], set(), []
    for count, target in TARGETS.items():
        room.model.script = plain_job(count, CALL)
        briefing, totals = room.brief("Have " + ", ".join(["@generalist"] * count) + " say hello."), []
        for _ in range(REPEATS):
            rest(room)
            began = time.time()
            run_id = launch(room, briefing)
            totals.append(ended_at(room, run_id) - began)
            own = [request for request in room.model.requests if is_coordinator(request)]
            (last,) = room.sql("SELECT max(finished_at) FROM core_agentrun WHERE run_id = %s", run_id)
            handovers.append(own[-1].received - last["max"].timestamp())
            calls.add(len(own))
            if count == 1:
                ahead.append(_until_first_call(room))
        result = f"{seconds(totals)}, {statistics.median(totals) / FLOOR:.2f} times the floor"
        yield f"Launch to report, N = {count}", result, f"{target} times"
    yield "Dispatch to first model call, started ahead", seconds(ahead), "0.15 s"
    yield "Last report to the coordinator's next call", seconds(handovers), "0.25 s"
    yield "Coordinator model calls", ", ".join(map(str, sorted(calls))), "2"


def _until_first_call(room: Room) -> float:
    """From the model's reply that asks for the dispatch, so the dispatch itself is counted too."""
    dispatching, first = room.model.requests[:2]
    return first.received - dispatching.received - CALL


def cold_start(room: Room) -> Rows:
    times = []
    for _ in range(REPEATS):
        briefing = briefing_without_spares(room)
        room.model.script = plain_job(1, CALL)
        run_id = launch(room, briefing)
        room.until(lambda: len(room.model.requests) > 1)
        times.append(_until_first_call(room))
        room.api(f"runs/{run_id}/cancel", {})
    yield "Dispatch to first model call, cold", seconds(times), "1.6 s"


@contextmanager
def _at_work(room: Room, count: int) -> Iterator[int]:
    """A run whose specialists are each in the middle of their second command."""
    rest(room)
    lines = [bash("echo hello"), bash("echo >> /shared/busy; sleep 600")]
    room.model.script = play(coordinator=[dispatch(*"a" * count)], a=lines)
    run_id = room.begin()
    busy = room.shared(run_id) / "busy"
    room.until(lambda: busy.exists() and busy.stat().st_size == count)
    yield run_id
    room.api(f"runs/{run_id}/cancel", {})


def gateway(room: Room) -> Rows:
    with _at_work(room, 1):
        container = room.docker.inspect_container(room.containers()[0]["Id"])
        (runner,) = psutil.Process(container["State"]["Pid"]).children()
        yield "Memory of a specialist (RSS)", f"{runner.memory_info().rss / 2**20:.0f} MiB", "100 MiB"

        # The runner's own client and token, from outside its sandbox.
        layout.SOCKET = Home(room.home).gateway_socket
        client = Gateway(
            dict(each.split("=", 1) for each in container["Config"]["Env"])[layout.TOKEN_VARIABLE]
        )
        messages = [SystemMessage("Work well. " * 200), HumanMessage("Do the task. " * 50)]
        for step in range(10):
            call = {"name": "bash", "args": {"command": f"cat {step}"}, "id": f"call-{step}"}
            messages += [
                AIMessage("", tool_calls=[call]),
                ToolMessage("text " * 200, tool_call_id=call["id"]),
            ]
        request = {"messages": messages_to_dict(messages), "tools": room.model.requests[-1].body["tools"]}
        room.model.script, times = lambda request: Reply("Done."), []
        for number in range(100):
            began = time.perf_counter()
            assert "reply" in client.call("model", {"key": f"timed-{number}", **request})
            times.append(time.perf_counter() - began)
        size = len(json.dumps(request)) // 1000
        yield f"The gateway's own time in a model call ({size} kB)", milliseconds(times), "25 ms"


def stop(room: Room) -> Rows:
    times = []
    for _ in range(3):
        with _at_work(room, 8):
            began = time.time()
        rest(room)
        times.append(time.time() - began)
    yield "Stop to the last of 8 containers removed", seconds(times), "2 s"
