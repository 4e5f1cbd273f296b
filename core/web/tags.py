"""Tags and filters that every template has."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from lucide.templatetags.lucide import lucide

from core.catalog.problems import printable
from core.runs.models import AgentRun, Run, Timed
from core.web import markdown
from core.web.health import health

register = template.Library()
register.filter("markdown", markdown.render)
register.filter(printable)
register.simple_tag(health)

# A state's name: its label, tone and icon.
STATES = {
    "pending": ("Queued", "quiet", "circle-dashed"),
    "running": ("Running", "busy", "loader-circle"),
    "waiting": ("Needs you", "warn", "message-circle-question-mark"),
    "blocked": ("Waiting", "warn", "hourglass"),
    "suspended": ("Suspended", "warn", "circle-pause"),
    "completed": ("Completed", "good", "circle-check"),
    "warned": ("Completed with warnings", "warn", "triangle-alert"),
    "failed": ("Failed", "bad", "circle-x"),
    "cancelled": ("Stopped", "quiet", "circle-stop"),
}


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> str:
    return lucide(name, size=size, aria_hidden="true", **{"class": "icon"})


@register.simple_tag
def state(work: Run | AgentRun) -> str:
    name = work.status
    if isinstance(work, Run) and name == Run.Status.COMPLETED and work.warnings:
        name = "warned"
    elif isinstance(work, AgentRun) and name == AgentRun.Status.RUNNING and work.blocked_at:
        name = "blocked"
    label, tone, symbol = STATES[name]
    return format_html('<span class="state {}" data-state="{}">{}{}</span>', tone, name, icon(symbol), label)


@register.filter
def when(moment: datetime) -> str:
    """In UTC, until the browser puts it in the reader's zone."""
    utc = moment.astimezone(UTC)
    return format_html(
        '<time datetime="{}">{}</time>', utc.isoformat(timespec="seconds"), f"{utc:%b %d, %H:%M} UTC"
    )


@register.filter
def elapsed(work: Timed) -> str:
    """The browser keeps it going while the work does."""
    if work.started_at is None:
        return ""
    text = duration(((work.finished_at or timezone.now()) - work.started_at).total_seconds())
    if work.finished_at:
        return text
    return format_html('<span data-since="{}">{}</span>', work.started_at.isoformat(), text)


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minute}m"
    return f"{minute}m {second}s" if minute else f"{second}s"


@register.filter
def dollars(cost: Decimal) -> str:
    if 0 < cost < Decimal("0.0001"):
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


@register.filter
def thousands(number: Any) -> str:
    return f"{number:,}"
