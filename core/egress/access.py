from django.db.models import QuerySet

from core.egress.models import Refusal


def refusals(run_id: int) -> QuerySet[Refusal]:
    """Of a run from `runs_of`, the latest first."""
    return Refusal.objects.filter(run_id=run_id)
