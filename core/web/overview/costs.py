"""The Costs page and its export."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.costs.access import costs
from core.costs.actions import close_days
from core.costs.export import as_csv
from core.costs.models import By
from core.costs.periods import Period, last_days
from core.web.errors import problem
from core.web.overview.chart import chart
from core.web.request import SignedIn

PRESETS = {"7 days": 7, "30 days": 30, "90 days": 90, "Year": 365}
ROWS = 100


@require_safe
def index(request: SignedIn) -> HttpResponse:
    asked = {name: request.GET.get(name, "") for name in ("since", "until")}
    asked["by"] = request.GET.get("by") or By.BRIEFING
    form = Period(asked)
    presets = [(label, *last_days(count)) for label, count in PRESETS.items()]
    context = {"form": form, "presets": presets, "ways": By}
    if not form.is_valid():
        return render(request, "overview/costs.html", context | asked, status=400)
    since, until, by = (form.cleaned_data[name] for name in ("since", "until", "by"))
    close_days(request.user)
    found = costs(request.user, since, until, *{By.DAY, by})
    lines = [line for line in found[by] if line.usage.calls][:: -1 if by == By.DAY else 1]
    spend = chart(found[By.DAY])
    whole = spend.usage.known_cost or 1
    context |= form.cleaned_data | {
        "chart": spend,
        "rows": [(line, round(100 * line.usage.known_cost / whole, 1)) for line in lines[:ROWS]],
        "left_out": len(lines[ROWS:]),
    }
    return render(request, "overview/costs.html", context)


@require_safe
def export(request: SignedIn) -> HttpResponse:
    form = Period(request.GET)
    if not form.is_valid():
        why = " ".join(str(error) for errors in form.errors.values() for error in errors)
        return problem(request, 400, "Nothing was exported", why)
    since, until, by = (form.cleaned_data[name] for name in ("since", "until", "by"))
    close_days(request.user)
    content = as_csv(by, costs(request.user, since, until, by)[by])
    headers = {"Content-Disposition": f'attachment; filename="costs-by-{by}-{since}-to-{until}.csv"'}
    return HttpResponse(content, content_type="text/csv; charset=utf-8", headers=headers)
