"""What a step costs late in a long conversation, against early in it."""

import statistics
from itertools import pairwise
from typing import Any

from benchmarks.speed.common import Rows, ended_at, rest
from tests.support.play import bash, dispatch, is_coordinator, post, turn
from tests.support.room import Room
from tests.support.standin import Reply

USUAL, LONG = 30, 300
TABLES = {
    **dict.fromkeys(("core_journalentry", "core_modelcall", "core_message", "core_notice"), "run_id"),
    **dict.fromkeys(("checkpoints", "checkpoint_blobs", "checkpoint_writes"), "thread_id"),
}


def long_conversations(room: Room) -> Rows:
    served = f'model = "standin"\nbase_url = "{room.model.url}/v1"\napi_key_env = "OPENAI_API_KEY"'
    (room.home / "models.toml").write_text(f"[roomy]\n{served}\ncontext_window = 1_000_000\n")
    for who in ("specialist", "coordinator"):
        measured = [_converse(room, who, steps) for steps in (USUAL, LONG)]
        times, sizes = zip(*measured, strict=True)
        yield f"A {who}'s step, at {USUAL} / {LONG} steps", "{:.0f} / {:.0f} ms".format(*times), ""
        yield f"Stored for each step of a {who}", "{:.1f} / {:.1f} kB".format(*sizes), "flat"


def _converse(room: Room, who: str, steps: int) -> tuple[float, float]:
    """Milliseconds for one of the last steps, and kB for each of them all. Nothing is summarized."""
    times = []

    def script(request: Any) -> Reply:
        step = turn(request)
        if is_coordinator(request) and who == "specialist":
            return Reply("Done.") if step else dispatch("Count.")
        times.append(request.received)
        if step == steps:
            return Reply("Done.")
        return bash(f"echo step {step}") if who == "specialist" else post(f"Step {step}.")

    rest(room)
    room.model.script = script
    ended_at(room, run_id := room.begin(model="roomy"))
    query = "SELECT coalesce(sum(pg_column_size(t.*)), 0) AS size FROM {} t WHERE {}::text = %s"
    size = sum(room.sql(query.format(*each), str(run_id))[0]["size"] for each in TABLES.items())
    return statistics.median(b - a for a, b in pairwise(times[-11:])) * 1000, size / steps / 1000
