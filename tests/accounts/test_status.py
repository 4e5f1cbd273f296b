import shutil
from datetime import timedelta

import pytest
from django.utils import timezone

from core.sandboxes import health
from core.sandboxes.models import NOT_STARTED, Host


def states(api, *parts):
    found = {check["part"]: check["state"] for check in api.get("/api/status/").json()}
    return " ".join(found[part] for part in parts)


@pytest.mark.parametrize(
    ("problem", "age", "expected"),
    [
        ("", 0, "ok ok ok"),
        ("", 60, "down unknown unknown"),
        (NOT_STARTED, 0, "down unknown unknown"),
        ("Docker does not answer.", 0, "ok down unknown"),
    ],
)
def test_only_what_was_checked_is_called_working(api, web, problem, age, expected):
    Host.objects.create(name="a", problem=problem, seen_at=timezone.now() - timedelta(seconds=age))
    assert states(api, "worker", "sandbox", "gateway") == expected
    well = expected == "ok ok ok"
    assert ("Runs can start" in web.get("/settings/status/").text) == well
    assert web.get("/healthz").status_code == (200 if well else 503)


def test_a_gateway_that_is_away(api, settings, home):
    settings.GATEWAY_SOCKET = str(home / "none.sock")
    health.record("docker", health.gateway_problem())
    assert states(api, "worker", "sandbox", "gateway") == "ok ok down"


def test_before_any_worker_and_with_redis_away(api, settings, home):
    assert states(api, "worker", "beat", "database", "redis") == "down unknown ok ok"
    settings.REDIS_URL = f"unix://{home}/none.sock"
    assert states(api, "redis") == "warning"


@pytest.mark.parametrize(("free", "state"), [(50 * 2**30, "ok"), (2**30, "warning"), (2**20, "down")])
def test_the_disk(api, monkeypatch, free, state):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: (2**40, 2**40 - free, free))
    assert states(api, "disk") == state
