from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.catalog.agents import all_agents
from core.catalog.skills import all_skills
from core.web.request import SignedIn


@require_safe
def agents(request: SignedIn) -> HttpResponse:
    context = {"agents": all_agents(), "skills": all_skills(), "home": settings.HOME}
    return render(request, "catalog/agents.html", context)
