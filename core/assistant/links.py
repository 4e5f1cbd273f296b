"""Markdown links to the dashboard. The gateway has none of the site's routes to reverse."""

import re

from core.briefings.models import Briefing
from core.runs.models import Run


def plain(label: str) -> str:
    return re.sub(r"([\\\[\]`*_<>&~|])", r"\\\1", label)


def link(label: str, path: str) -> str:
    return f"[{plain(label)}]({path})"


def briefing_link(briefing: Briefing) -> str:
    return link(f"briefing {briefing.pk}: {briefing.title}", f"/briefings/{briefing.pk}/")


def run_link(run: Run) -> str:
    return link(f"run {run.pk}: {run.title}", f"/runs/{run.pk}/")
