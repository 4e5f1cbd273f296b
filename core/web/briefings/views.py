"""The home page, the editor and the tour."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from core.briefings import actions
from core.briefings.access import briefings_of
from core.briefings.models import Briefing
from core.catalog import model_names
from core.catalog.agents import all_agents
from core.files.actions import store
from core.lib.errors import Refused
from core.runs import actions as run_actions
from core.runs.models import Run
from core.web.request import SignedIn
from core.web.runs.views import run_rows

PAGE = 25
RECENT = 8
TOUR_TITLE = "Tour: profile a CSV file"
# The picker's choice that stands for the name typed beside it. No model is called this.
TYPED = ":typed"


@require_safe
def home(request: SignedIn) -> HttpResponse:
    runs = run_rows(request.user)
    newest = Run.objects.filter(briefing=OuterRef("pk")).values("id")[:1]
    briefings = briefings_of(request.user).defer("content").annotate(last_run_id=Subquery(newest))
    page = Paginator(briefings, PAGE).get_page(request.GET.get("page"))
    last_runs = runs.in_bulk([briefing.last_run_id for briefing in page if briefing.last_run_id])
    recent = list(runs[:RECENT])
    context = {
        "page": page,
        "rows": [(briefing, last_runs.get(briefing.last_run_id)) for briefing in page],
        "runs": recent,
        "under_way": any(not run.is_finished for run in [*recent, *last_runs.values()]),
        "has_model": any(not why and name != model_names.LITERAL for name, why in model_names.offered()),
    }
    return render(request, "briefings/home.html", context)


def edit(request: SignedIn, pk: int | None = None) -> HttpResponse:
    briefing = Briefing(owner=request.user) if pk is None else _briefing(request, pk)
    faults = {}
    if request.method == "POST":
        model = request.POST.get("coordinator_model", "")
        briefing.title = request.POST.get("title", "")
        briefing.content = request.POST.get("content", "")
        briefing.coordinator_model = request.POST.get("typed_model", "") if model == TYPED else model
        try:
            actions.save(briefing)
        except ValidationError as error:
            faults = error.message_dict
        else:
            if "launch" in request.POST:
                return _launch(request, briefing, "Saved, but not launched.")
            messages.success(request, "Saved.")
            return redirect("briefing", briefing.pk)

    offers = model_names.offered()
    chosen = briefing.coordinator_model
    context = {
        "briefing": briefing,
        "faults": faults,
        "offers": offers,
        "default": offers[0],
        "is_typed": bool(chosen) and chosen not in dict(offers),
        "typed": TYPED,
        "model_problem": "" if faults else model_names.problem(chosen or offers[0].name),
        "agents": all_agents(),
        "runs": run_rows(request.user).filter(briefing=briefing)[:5] if briefing.pk else [],
    }
    return render(request, "briefings/edit.html", context)


@require_POST
def launch(request: SignedIn, pk: int) -> HttpResponse:
    return _launch(request, _briefing(request, pk), "Not launched.")


@require_POST
def delete(request: SignedIn, pk: int) -> HttpResponse:
    briefing = _briefing(request, pk)
    actions.delete(briefing)
    messages.success(request, f"Deleted “{briefing.title}”. Its runs are kept.")
    return redirect("home")


@require_POST
def tour(request: SignedIn) -> HttpResponse:
    examples = settings.BASE_DIR / "examples"
    try:
        store(request.user.pk, "orders.csv", [(examples / "orders.csv").read_bytes()])
    except FileExistsError:
        messages.info(request, "The tour reads the orders.csv that is already in your files.")
    except OSError as error:
        messages.error(request, f"The sample could not be copied to your files: {error.strerror}.")
        return redirect("home")
    fields = {
        "title": TOUR_TITLE,
        "content": (examples / "tour.md").read_text("utf-8"),
        "coordinator_model": model_names.LITERAL,
    }
    earlier = briefings_of(request.user).filter(**fields).first()
    return _launch(request, earlier or actions.save(Briefing(owner=request.user, **fields)), "Not launched.")


def _briefing(request: SignedIn, pk: int) -> Briefing:
    return get_object_or_404(briefings_of(request.user), pk=pk)


def _launch(request: SignedIn, briefing: Briefing, otherwise: str) -> HttpResponse:
    try:
        return redirect("run", run_actions.launch(briefing).pk)
    except Refused as refusal:
        messages.error(request, f"{otherwise} {refusal}")
        return redirect("briefing", briefing.pk)
