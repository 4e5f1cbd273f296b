"""What Home and the editor say of watches."""

from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from core.accounts.models import User
from core.triggers.access import watches_of
from core.triggers.models import WatchCheck


def failing_watches(user: User) -> QuerySet[Any]:
    """Those with a time to come whose last check failed, each with `why`."""
    last = WatchCheck.objects.filter(watch=OuterRef("pk")).exclude(outcome=WatchCheck.Outcome.CHECKING)[:1]
    live = watches_of(user).filter(briefing__schedule__next_at__isnull=False).order_by("id")
    known = live.annotate(result=Subquery(last.values("outcome")), why=Subquery(last.values("detail")))
    return known.filter(result=WatchCheck.Outcome.FAILED)
