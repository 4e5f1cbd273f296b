"""A briefing's history."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from core.briefings import actions
from core.runs.access import runs_of
from core.web.briefings.views import RUN_LINE, own_briefing
from core.web.diffs import diff
from core.web.request import SignedIn

PAGE = 20
RUNS = 5


@require_safe
def show(request: SignedIn, pk: int, number: int) -> HttpResponse:
    """What this version changed, or with `?view=newest` what has changed since, or with `text` all of it."""
    briefing = own_briefing(request, pk)
    version = get_object_or_404(briefing.versions, number=number)
    view = request.GET.get("view", "")
    if view == "newest":
        old, new = version, briefing.versions.get(number=briefing.version)
    else:
        old, new = briefing.versions.filter(number__lt=number).first() or version, version
    own_page = (briefing.version - number) // PAGE + 1
    context = {
        "briefing": briefing,
        "version": version,
        "view": "text" if old == new else view,
        "old": old,
        "new": new,
        "diff": diff(old.content, new.content),
        "page": Paginator(briefing.versions.defer("content"), PAGE).get_page(
            request.GET.get("page", own_page)
        ),
        "runs": runs_of(request.user).filter(briefing=pk, briefing_version=number).only(*RUN_LINE)[:RUNS],
    }
    return render(request, "briefings/version.html", context)


@require_POST
def restore(request: SignedIn, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(own_briefing(request, pk).versions, number=number)
    try:
        briefing = actions.restore(version)
    except ValidationError as error:
        messages.error(request, " ".join(["Not restored.", *error.messages]))
        return redirect("briefing-version", pk, number)
    messages.success(request, f"Version {number} is restored, as version {briefing.version}.")
    return redirect("briefing", pk)
