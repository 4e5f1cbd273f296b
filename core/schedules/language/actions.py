"""Every write to the readings that models made."""

import math
from datetime import date, timedelta
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from core.accounts.models import User
from core.lib.errors import Refused
from core.schedules.readings import ScheduleReading
from core.schedules.rule import Rule

if TYPE_CHECKING:
    from core.llm.prices import Spend

HOUR = timedelta(hours=1)
PER_HOUR = 30


def begin(user: User, text: str, zone: str, day: date, model: str) -> ScheduleReading:
    """Counts a reading before the model is asked, so that requests made at once cannot all slip through."""
    now = timezone.now()
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)
        recent = ScheduleReading.objects.filter(owner=user, created_at__gt=now - HOUR).order_by("-created_at")
        if blocking := recent[PER_HOUR - 1 : PER_HOUR]:
            minutes = math.ceil((blocking[0].created_at + HOUR - now) / timedelta(minutes=1))
            raise Refused(f"A model reads at most {PER_HOUR} schedules an hour for you. Wait {minutes} min.")
        return ScheduleReading.objects.create(owner=user, text=text, zone=zone, day=day, model=model)


def record_spending(reading: ScheduleReading, spends: list["Spend"]) -> None:
    costs = [spend.cost for spend in spends if spend.cost is not None]
    ScheduleReading.objects.filter(pk=reading.pk).update(
        input_tokens=sum(spend.input_tokens for spend in spends),
        output_tokens=sum(spend.output_tokens for spend in spends),
        cost=sum(costs) if costs and len(costs) == len(spends) else None,
    )


def record_answer(reading: ScheduleReading, phrase: str, problem: str) -> None:
    reading.phrase, reading.problem = phrase, problem
    reading.save(update_fields=["phrase", "problem"])


def show(reading: ScheduleReading, rule: Rule) -> None:
    reading.rule, reading.shown_at = rule.model_dump(mode="json"), timezone.now()
    reading.save(update_fields=["rule", "shown_at"])
