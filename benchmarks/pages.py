"""Times every main page at 100,000 runs, and counts its queries. docs/dashboard.md gives the method."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from http.client import HTTPConnection
from importlib import import_module
from typing import Any

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.room import Room

LIMIT_MS, TRIES, FEW = 100, 21, 200


def pages(history: Any, user: Any) -> dict[str, str]:
    newest, year = user.runs.first().pk, date.today() - timedelta(days=364)
    return {
        "Home": "/",
        "Runs": "/runs/",
        "Runs, last page": "/runs/?page=999999",
        "Runs, failed in 30 days": "/runs/?status=failed&days=30",
        "Runs of a briefing": "/runs/?briefing=7",
        "Runs, by a title that all have": "/runs/?q=digest&page=999999",
        "Runs, by a title that none has": "/runs/?q=nothing",
        "Compare": f"/runs/compare/?run=1&run={newest}",
        "A run": f"/runs/{newest}/",
        "Briefings": "/briefings/",
        "A briefing": "/briefings/7/",
        "Search, a common word": f"/search/?q={history.COMMON}",
        "Search, a rare word": f"/search/?q={history.RARE}",
        "Search, one of each": f"/search/?q={history.COMMON}+{history.RARE}",
        "Palette, two letters": "/search/palette/?q=ba",
        "Costs, 30 days": "/costs/",
        "Costs, a year": f"/costs/?since={year}",
        "Costs, a year as CSV": f"/costs/export/?since={year}&by=agent",
        "Files": "/files/",
        "Agents": "/agents/",
        "Skills": "/skills/",
        "Settings": "/settings/",
        "Status": "/settings/status/",
    }


def queries(client: Client, path: str) -> int:
    client.get(path)
    with CaptureQueriesContext(connection) as made:
        client.get(path)
    return len(made)


def milliseconds(room: Room, client: Client, path: str, tries: int = TRIES) -> list[float]:
    name = settings.SESSION_COOKIE_NAME
    times = []
    with closing(HTTPConnection("127.0.0.1", room.port)) as server:
        for _ in range(tries):
            start = time.perf_counter()
            server.request("GET", path, headers={"Cookie": f"{name}={client.cookies[name].value}"})
            response = server.getresponse()
            response.read()
            times.append(1000 * (time.perf_counter() - start))
            assert response.status == 200, (path, response.status, room.logs())
    return times


def measure(room: Room, runs: int) -> bool:
    os.environ.update(room.variables, DJANGO_SETTINGS_MODULE="core.config.settings")
    django.setup()
    history = import_module("benchmarks.history")
    user, client = get_user_model().objects.get(), Client(headers={"Host": "localhost"})
    client.force_login(user)

    history.add(user, FEW)
    before = {name: queries(client, path) for name, path in pages(history, user).items()}
    print(f"Writing {runs:,} runs, which takes a few minutes...", file=sys.stderr)
    history.add(user, runs - FEW)
    [first] = milliseconds(room, client, "/", 1)

    print(f"| Page | Median, ms | Slowest, ms | Queries at {FEW} runs | At {runs:,} |\n|---|--:|--:|--:|--:|")
    holds = True
    for name, path in pages(history, user).items():
        times, after = milliseconds(room, client, path), queries(client, path)
        median = statistics.median(times)
        holds &= median < LIMIT_MS and after == before[name]
        print(f"| {name} | {median:.0f} | {max(times):.0f} | {before[name]} | {after} |", flush=True)
    print(f"\nThe first visit, which summed a year of costs, took {first / 1000:.1f} s.")
    print(f"Load average at the end: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    connection.close()
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    runs = parser.parse_args().runs
    if runs < 2 * FEW:
        parser.error(f"give at least {2 * FEW} runs")
    with tempfile.TemporaryDirectory() as home, Room(home) as room:
        if not measure(room, runs):
            sys.exit(f"A page took {LIMIT_MS} ms or more, or made more queries with more runs.")


if __name__ == "__main__":
    main()
