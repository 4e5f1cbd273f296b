"""Runs and their parts, as far as a user may see them. An admin sees no more than anyone else."""

from django.db.models import QuerySet

from core.accounts.models import User
from core.runs.models import AgentRun, JournalEntry, Run
from core.runs.specialists import IS_CHECKER


def runs_of(user: User) -> QuerySet[Run]:
    return Run.objects.filter(owner=user).exclude(kind=Run.Kind.WATCH)


def listed_runs(user: User) -> QuerySet[Run]:
    """Without conversations, which are runs only underneath."""
    return runs_of(user).exclude(kind=Run.Kind.CHAT)


def agent_runs_of(user: User) -> QuerySet[AgentRun]:
    team = AgentRun.objects.filter(run__owner=user).exclude(IS_CHECKER)
    return team.exclude(run__kind=Run.Kind.WATCH).defer("definition")


def transcripts(run_id: int) -> QuerySet[JournalEntry]:
    """Of a run from `runs_of`. The marks that tool calls began are for recovery, not for reading."""
    return JournalEntry.objects.filter(run_id=run_id).exclude(kind="start")


def transcript(run: Run, handle: str) -> QuerySet[JournalEntry]:
    return transcripts(run.pk).filter(handle=handle)
