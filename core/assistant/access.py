from django.db.models import QuerySet

from core.accounts.models import User
from core.assistant.models import Proposal


def proposals_of(user: User) -> QuerySet[Proposal]:
    return Proposal.objects.filter(run__owner=user)


def open_on(board_id: int) -> list[int]:
    """Of a run from `runs.access`: the numbers of the messages whose proposal is undecided."""
    undecided = Proposal.objects.filter(message__run_id=board_id, state=Proposal.State.OPEN)
    return list(undecided.values_list("message__number", flat=True))
