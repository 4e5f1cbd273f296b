"""The list of runs, a run's page, and what can be done there."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from core.accounts.access import user_from_header
from core.accounts.models import User
from core.board.access import messages_in
from core.board.actions import post_as_person
from core.lib.errors import Refused
from core.runs import access, actions, specialists
from core.runs.models import Run
from core.web.errors import problem
from core.web.request import SignedIn
from core.web.runs import live, transcripts
from core.web.runs.parts import parts_of

PAGE = 50
TRANSCRIPT_PAGE = 50


def run_rows(user: User) -> QuerySet[Run]:
    """All that a list shows."""
    shown = ("title", "model", "status", "warnings", "created_at", "started_at", "finished_at")
    return access.runs_of(user).only(*shown)


@require_safe
def index(request: SignedIn) -> HttpResponse:
    page = Paginator(run_rows(request.user), PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "under_way": any(not run.is_finished for run in page)}
    return render(request, "runs/index.html", context)


@require_safe
def detail(request: SignedIn, pk: int) -> HttpResponse:
    run = get_object_or_404(access.runs_of(request.user).only("title", "content", "user_notes"), pk=pk)
    context = {"run": run, "parts": parts_of(run.pk, {}).values(), "board": list(messages_in(run.pk))}
    return render(request, "runs/detail.html", context)


@require_safe
def transcript(request: SignedIn, pk: int, handle: str) -> HttpResponse:
    run = _run(request.user, pk)
    after = _number(request.GET.get("after")) or 0
    entries = list(access.transcript(run, handle).filter(id__gt=after)[: TRANSCRIPT_PAGE + 1])
    shown = entries[:TRANSCRIPT_PAGE]
    context = {
        "run": run,
        "handle": handle,
        "lines": [transcripts.line(entry) for entry in shown],
        "after": shown[-1].pk if shown else after,
        "has_more": len(entries) > len(shown),
    }
    return render(request, "runs/transcript.html", context)


@login_not_required
@require_GET
def events(request: HttpRequest, pk: int) -> HttpResponseBase:
    """For a session or an API token. The waiting is done on the event loop, after this returns."""
    user = user_from_header(request.headers.get("Authorization", "")) or request.user
    if not isinstance(user, User):
        return problem(request, 401, "Not signed in", "Sign in, or send an API token.")
    run = _run(user, pk)
    seen = _number(request.headers.get("Last-Event-ID") or request.GET.get("after")) or 0
    stream = live.stream(run.pk, min(seen, run.messages.count()))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


def on_run(act: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse]:
    """An action posted by htmx. What it changed reaches the page through the stream."""

    @require_POST
    @wraps(act)
    def view(request: SignedIn, pk: int, **more: Any) -> HttpResponse:
        try:
            return act(request, _run(request.user, pk), **more) or HttpResponse(status=204)
        except Refused as refusal:
            return problem(request, 400, "That cannot be done", str(refusal))

    return view


@on_run
def stop(request: SignedIn, run: Run) -> None:
    actions.cancel(run.pk)


@on_run
def resume(request: SignedIn, run: Run) -> None:
    actions.resume(run.pk)


@on_run
def again(request: SignedIn, run: Run) -> HttpResponse:
    if run.briefing is None:
        raise Refused("This run's briefing has been deleted. Copy its text from this page into a new one.")
    return HttpResponseClientRedirect(reverse("run", args=[actions.launch(run.briefing).pk]))


@on_run
def stop_specialist(request: SignedIn, run: Run, handle: str) -> None:
    specialists.stop(get_object_or_404(run.agent_runs, handle=handle))


@on_run
def notes(request: SignedIn, run: Run) -> None:
    actions.set_notes(run.pk, _typed(request, "user_notes"))


@on_run
def post(request: SignedIn, run: Run) -> None:
    key = request.POST.get("key", "")
    if len(key) > 200 or not key.isprintable():
        raise Refused("The message's key is not valid. Reload the page.")
    reply_to = _number(request.POST.get("reply_to"))
    post_as_person(run.pk, request.user, _typed(request, "text"), reply_to=reply_to, key=key)


def _run(user: User, pk: int) -> Run:
    return get_object_or_404(access.runs_of(user).only("briefing"), pk=pk)


def _typed(request: HttpRequest, name: str) -> str:
    if name not in request.POST:
        raise Refused(f"The form has no {name}.")
    return request.POST.get(name, "").replace("\r\n", "\n")


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) <= 18 else None
