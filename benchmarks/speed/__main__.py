"""Measures the platform's own time against a stand-in model. docs/performance.md gives the method."""

import argparse
import tempfile

from benchmarks.speed import crowd, growth, job, memory
from tests.support.room import Room
from tests.support.standin import StandIn

# In this order: `memory` wants an installation that has done little, and `crowd` leaves it full.
PARTS = {
    "job": job.launch_to_report,
    "cold": job.cold_start,
    "gateway": job.gateway,
    "stop": job.stop,
    "memory": memory.idle,
    "growth": growth.long_conversations,
    "crowd": crowd.many_runs,
    "streams": crowd.streams,
}


def _with_one_provider(room: Room) -> Room:
    """The worker and the gateway load the package of each provider that has a key or an address."""
    room.env = {name: it for name, it in room.env.items() if not name.startswith(("ANTHROPIC_", "GOOGLE_"))}
    return room


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    with (
        tempfile.TemporaryDirectory() as home,
        StandIn() as model,
        _with_one_provider(Room(home, model, sandbox="docker")) as room,
    ):
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in chosen:
            for row in PARTS[name](room):
                print(f"| {' | '.join(row)} |", flush=True)
            model.requests.clear()


main()
