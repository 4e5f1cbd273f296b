"""Talking to the Docker engine."""

from collections.abc import Iterator
from contextlib import contextmanager

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig

from core.sandboxes.base import SandboxError, Unreachable

TIMEOUT_SECONDS = 30
LOGS = LogConfig(type="json-file", config={"max-size": "1m", "max-file": "2"})


class Missing(SandboxError):
    """The engine answered that there is no such image or container."""


class Conflict(SandboxError):
    """The engine answered that the name, image or container is in use."""


@contextmanager
def asking(what: str) -> Iterator[None]:
    """Tell the engine's refusals from its silence. `what` completes "Docker could not ..."."""
    try:
        yield
    except APIError as error:
        kind = {404: Missing, 409: Conflict, 502: Unreachable, 503: Unreachable, 504: Unreachable}
        message = f"Docker could not {what}: {error.explanation}"
        raise kind.get(error.status_code or 0, SandboxError)(message) from error
    except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise Unreachable(f"Docker did not answer when asked to {what}: {error}") from error


def connect(timeout: int = TIMEOUT_SECONDS) -> docker.APIClient:
    with asking("give its version"):
        return docker.from_env(timeout=timeout, max_pool_size=32).api


def image_id(api: docker.APIClient, name: str) -> str | None:
    with asking(f"look up the image {name}"):
        try:
            return str(api.inspect_image(name)["Id"])
        except NotFound:
            return None
