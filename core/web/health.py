"""Whether a run could be launched and carried out now."""

from dataclasses import dataclass

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from core.lib.db import DATABASE_AWAY
from core.sandboxes.models import Host


@dataclass(frozen=True)
class Health:
    trouble: str = ""
    sandboxes: frozenset[str] = frozenset()


def health() -> Health:
    hosts = list(Host.objects.order_by("-seen_at"))
    if well := [host for host in hosts if not host.trouble]:
        return Health(sandboxes=frozenset(host.sandbox for host in well))
    return Health(hosts[0].trouble if hosts else "The worker has not started yet.")


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        trouble = health().trouble
    except DATABASE_AWAY:
        trouble = "The database does not answer."
    if trouble:
        response = JsonResponse({"status": "unavailable", "detail": trouble}, status=503)
        # It is asked many times a second during a start, which would bury real errors in the log.
        response._has_been_logged = True  # type: ignore[attr-defined]
        return response
    return JsonResponse({"status": "ok"})
