"""The views that begin an event stream. The waiting is done on the event loop, after they return."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponseBase
from django.views.decorators.http import require_GET

from core.accounts.access import user_from_header
from core.accounts.models import User
from core.conversations.access import conversations_of
from core.lib.errors import Refused
from core.web.errors import problem
from core.web.runs import live, progress, sse
from core.web.runs.asked import number, own_run


def streaming(begin: Callable[..., AsyncIterator[bytes]]) -> Callable[..., HttpResponseBase]:
    """For an API token or, where none is sent, a session."""

    @login_not_required
    @require_GET
    @wraps(begin)
    def view(request: HttpRequest, *args: Any, **named: Any) -> HttpResponseBase:
        header = request.headers.get("Authorization", "")
        user = user_from_header(header) or request.user
        if not isinstance(user, User):
            return problem(request, 401, "Not signed in", "Sign in, or send a valid API token.")
        try:
            return sse.response(begin(request, user, *args, **named))
        except Refused as refusal:
            return problem(request, 400, "Bad request", str(refusal))

    return view


@streaming
def api_events(request: HttpRequest, user: User, pk: int) -> AsyncIterator[bytes]:
    return progress.stream(*_place(user, pk, _last_seen(request)))


@streaming
def tab_events(request: HttpRequest, user: User, pk: int | None = None) -> AsyncIterator[bytes]:
    page = None if pk is None else _place(user, pk, _last_seen(request))
    beside = None
    if panel := number(request.GET.get("panel")):
        with suppress(Http404):  # The panel's run was deleted. The page goes on.
            beside = _place(user, panel, request.GET.get("panel_after", ""))
    is_talk = pk is not None and conversations_of(user).filter(pk=pk).exists()
    return live.stream(user.pk, page, beside, parts=not is_talk)


def _last_seen(request: HttpRequest) -> str:
    return request.headers.get("Last-Event-ID") or request.GET.get("after", "")


def _place(user: User, pk: int, seen: str) -> tuple[int, int]:
    """One of the user's runs, and the last of its messages that the client has."""
    run = own_run(user, pk)
    if (after := number(seen or "0")) is None:
        raise Refused("To resume a stream, give the number of the last message that you have.")
    return run.pk, min(after, run.messages.count())
