from django.http import HttpResponse
from django.shortcuts import render

from core.runs.access import runs_of
from core.web.request import SignedIn


def index(request: SignedIn) -> HttpResponse:
    return render(request, "overview/runs.html", {"runs": runs_of(request.user)[:50]})
