"""Whole installations: real Postgres, Redis, Celery and sandboxes. Only the model is a stand-in."""

import pytest

from tests.deliveries.receivers import MailServer
from tests.egress.sites import Site, answer
from tests.support.room import Room
from tests.support.standin import StandIn

SMALL_WINDOW = 8000
FOUND = {"title": "Tide tables", "url": "https://harbour.test/tides", "content": "High water is at noon."}


@pytest.fixture(scope="package")
def standin():
    with StandIn() as server:
        yield server


@pytest.fixture
def model(standin):
    standin.requests.clear()
    standin.refusals.clear()
    standin.context_window = 1_000_000
    return standin


def open_room(factory, standin, **settings):
    home = factory.mktemp("a home")
    served = f'model = "standin"\nbase_url = "{standin.url}/v1"\napi_key_env = "OPENAI_API_KEY"'
    (home / "models.toml").write_text(f"[small]\n{served}\ncontext_window = {SMALL_WINDOW}\n")
    # With a service named, a search never falls back on the real engines.
    room = Room(home, standin, private_hosts="localhost", search="searxng", **settings)
    with Site() as room.searxng, MailServer() as room.smtp:
        room.searxng.pages["/search"] = answer({"results": [FOUND]})
        room.env["SEARXNG_URL"] = room.searxng.url
        room.env |= {"EMAIL_HOST": "127.0.0.1", "EMAIL_PORT": str(room.smtp.port)}
        with room:
            yield room


@pytest.fixture(scope="package")
def docker_room(tmp_path_factory, standin):
    yield from open_room(tmp_path_factory, standin, sandbox="docker", suspend_after_seconds=2)


@pytest.fixture(scope="package")
def bubblewrap_room(tmp_path_factory, standin):
    yield from open_room(tmp_path_factory, standin, sandbox="bubblewrap", suspend_after_seconds=2)


@pytest.fixture(scope="package")
def tight_room(tmp_path_factory, standin):
    limits = {"max_containers": 1, "max_steps": 8, "max_dispatches": 4, "sandbox_memory_mb": 256}
    yield from open_room(tmp_path_factory, standin, sandbox="docker", suspend_after_seconds=3600, **limits)


@pytest.fixture
def room(docker_room):
    return docker_room


@pytest.fixture(params=["docker", pytest.param("bubblewrap", marks=pytest.mark.long)])
def either_room(request):
    return request.getfixturevalue(f"{request.param}_room")
