"""Whether this host could carry out a run, written down for `/healthz` and the dashboard."""

import http.client
import socket
from contextlib import closing

from django.conf import settings
from django.utils import timezone

from core.sandboxes.base import SandboxError
from core.sandboxes.choice import sandbox
from core.sandboxes.models import NO_GATEWAY, Host


def sandbox_state() -> tuple[str, str]:
    """Its kind, and why it cannot start anything, if it cannot."""
    kind = ""
    try:
        kind = sandbox().kind
        sandbox().check()
    except SandboxError as error:
        return kind, str(error)
    return kind, ""


def gateway_problem() -> str:
    try:
        with closing(http.client.HTTPConnection("gateway")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(5)
            connection.sock.connect(settings.GATEWAY_SOCKET)
            connection.request("GET", "/alive")
            connection.getresponse()
    except (OSError, http.client.HTTPException) as error:
        return f"{NO_GATEWAY}: {error}"
    return ""


def record(kind: str, problem: str) -> None:
    host = Host(name=settings.HOST_NAME, sandbox=kind, problem=problem, seen_at=timezone.now())
    Host.objects.bulk_create(
        [host], update_conflicts=True, unique_fields=["name"], update_fields=["sandbox", "problem", "seen_at"]
    )
