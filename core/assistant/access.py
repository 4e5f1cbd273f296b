from django.db.models import QuerySet

from core.accounts.models import User
from core.assistant.models import Proposal

LATEST = 200


def proposals_of(user: User) -> QuerySet[Proposal]:
    return Proposal.objects.filter(run__owner=user)


def states_on(board_id: int) -> dict[int, str]:
    """Of a run from `runs.access`: how its latest proposals stand, by their messages' numbers."""
    latest = Proposal.objects.filter(message__run_id=board_id)[:LATEST]
    return dict(latest.values_list("message__number", "state"))
