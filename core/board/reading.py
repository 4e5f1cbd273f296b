"""What a user has read of the boards, and which of them wait for that user."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db import transaction
from django.db.models import Count, OuterRef, Subquery
from django.db.models.functions import Coalesce, Left

from core.accounts.models import User
from core.board.access import TO_PERSON, questions_for
from core.board.models import Message, ReadMark
from core.lib import events
from core.runs.models import HUMAN, Run

CONVERSATIONS = 30
LOOK_BACK = 1000  # messages


@dataclass(frozen=True)
class Conversation:
    run_id: int
    title: str
    sender: str
    excerpt: str
    at: datetime
    waiting: bool
    unread: int
    to_me: int


def read_through(user: User, run: Run) -> int:
    return ReadMark.objects.filter(user=user, run=run).values_list("number", flat=True).first() or 0


def mark_read(user: User, run: Run, number: int) -> None:
    """A mark only moves forward, since a second tab may be behind."""
    number = min(number, run.messages.count())
    with transaction.atomic():
        ReadMark.objects.bulk_create([ReadMark(user=user, run=run)], ignore_conflicts=True)
        if ReadMark.objects.filter(user=user, run=run, number__lt=number).update(number=number):
            events.announce(events.user_topic(user.pk))


def conversations(user_id: int) -> tuple[list[Conversation], int]:
    """The boards that have waited longest with a question for the user, and then the latest others.

    With them comes the number of waiting boards that are left out.
    """
    own = Message.objects.filter(run__owner_id=user_id)
    waiting: dict[int, int] = {}  # a run, and the message that stands for it
    for run_id, id in questions_for(user_id).values_list("run_id", "id"):
        waiting.setdefault(run_id, id)
    others: dict[int, int] = {}
    for run_id, id in own.order_by("-id").values_list("run_id", "id")[:LOOK_BACK]:
        if run_id not in waiting:
            others.setdefault(run_id, id)
    shown = dict([*islice(waiting.items(), CONVERSATIONS), *islice(others.items(), CONVERSATIONS)])

    mark = ReadMark.objects.filter(user_id=user_id, run=OuterRef("run")).values("number")
    unread = Message.objects.filter(run_id__in=shown, number__gt=Coalesce(Subquery(mark), 0))
    counted = unread.exclude(sender=HUMAN).order_by().values_list("run_id")
    counts = {row[0]: row[1:] for row in counted.annotate(Count("id"), mine=Count("id", filter=TO_PERSON))}
    rows = Message.objects.filter(id__in=shown.values()).annotate(excerpt=Left("text", 200))
    about = {
        row[0]: row for row in rows.values_list("run_id", "run__title", "sender", "excerpt", "created_at")
    }
    listed = [Conversation(*about[id], id in waiting, *counts.get(id, (0, 0))) for id in shown if id in about]
    return listed, len(waiting.keys() - shown.keys())
