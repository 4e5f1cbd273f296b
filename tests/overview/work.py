"""Finished work for the overview to show."""

from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from core.llm.models import ModelCall
from core.runs.models import Run


def ended(owner, title="Count", report="", seconds=60, status="completed", **more):
    now = timezone.now()
    times = {"started_at": now - timedelta(seconds=seconds), "finished_at": now}
    return Run.objects.create(
        owner=owner, title=title, model="literal", coordinator_report=report, status=status, **times, **more
    )


def call(run, cost, at=None, handle="coordinator", model="big"):
    cost = None if cost is None else Decimal(cost)
    made = ModelCall.objects.create(
        run=run, handle=handle, model=model, cost=cost, input_tokens=900, output_tokens=100
    )
    ModelCall.objects.filter(pk=made.pk).update(created_at=at or timezone.now())
