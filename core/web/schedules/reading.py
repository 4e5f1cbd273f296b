"""A schedule read back in plain words, as the editor shows it."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from django.utils import timezone

from core.accounts.models import User
from core.briefings.actions import text_fault
from core.briefings.models import MAX_SCHEDULE
from core.lib.errors import Refused
from core.schedules import understanding
from core.schedules.actions import zone_of
from core.schedules.models import Schedule
from core.schedules.phrases import NotUnderstood
from core.schedules.rule import Rule

TIMES = 5


@dataclass(frozen=True)
class Reading:
    rule: Rule | None = None
    times: list[datetime] = field(default_factory=list)
    by_model: str = ""
    fault: str = ""
    may_ask: bool = False
    is_stopped: bool = False


def read(user: User, text: str, saved: Schedule | None, *, ask_model: bool = False) -> Reading:
    text, now = " ".join(text.split()), timezone.now()
    if not text or (fault := text_fault(text, MAX_SCHEDULE)):
        return Reading(fault=fault if text else "")
    if saved and saved.text == text:
        times = list(islice(saved.upcoming(), TIMES))
        return Reading(saved.rule, times, saved.by_model, is_stopped=not saved.briefing.runs_by_itself)
    try:
        found = understanding.preview(user, text, zone_of(user), now, ask_model=ask_model)
    except Refused as refusal:
        may_ask = isinstance(refusal, NotUnderstood) and bool(understanding.reader())
        return Reading(fault=str(refusal), may_ask=may_ask)
    return Reading(found.rule, list(islice(found.rule.after(now), TIMES)), found.by_model)
