"""A user's conversations, and what their agents are doing."""

from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Length

from core.accounts.models import User
from core.conversations.models import Conversation, Turn
from core.runs.models import AgentRun


@dataclass(frozen=True)
class Answering:
    agent_name: str
    doing: str
    draft: str = ""


def conversations_of(user: User) -> QuerySet[Conversation]:
    return Conversation.objects.filter(owner=user)


def open_turns(run_id: int) -> QuerySet[Turn]:
    return Turn.objects.filter(conversation_id=run_id, closed_at=None)


def speaker(run_id: int) -> AgentRun | None:
    """The specialist that holds the conversation's history. Each reset leaves one behind, completed."""
    return AgentRun.objects.filter(run_id=run_id).exclude(status=AgentRun.Status.COMPLETED).last()


def answering(board_id: int) -> Answering | None:
    """Of a run from `runs.access`: the answer that its board waits for, if any."""
    turn = Turn.objects.filter(board_id=board_id, closed_at=None).select_related("conversation").first()
    if turn is None:
        return None
    talk = turn.conversation
    if open_turns(talk.pk).filter(pk__lt=turn.pk).exists():
        return Answering(talk.agent_name, "is answering on another board first")
    if held_up := AgentRun.objects.filter(run_id=talk.pk, finished_at=None).exclude(activity="").first():
        return Answering(talk.agent_name, f"is held up. {held_up.activity}")
    if not turn.heard:
        return Answering(talk.agent_name, "is waking up")
    return Answering(talk.agent_name, f"is using {talk.using}" if talk.using else "is typing", talk.draft)


def progress(board_ids: list[int]) -> dict[int, object]:
    """For each board that waits for an answer, a value that changes as the answer comes along."""
    waiting = Turn.objects.filter(board_id__in=board_ids, closed_at=None).reverse()
    at_work = AgentRun.objects.filter(run_id=OuterRef("conversation_id"), finished_at=None)
    rows = waiting.values_list(
        *("board_id", "id", "heard", "conversation__using"),
        *(Length("conversation__draft"), Subquery(at_work.values("activity")[:1])),
    )
    return {row[0]: row for row in rows}
