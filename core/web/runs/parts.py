"""The parts of a run's page that change. The page and its stream render them with the same code."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.aggregates import StringAgg
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Concat
from django.template.loader import render_to_string

from core.board.access import messages, open_questions
from core.board.models import Message
from core.llm.access import total, usage_by_handle
from core.llm.models import ModelCall
from core.runs.models import COORDINATOR, AgentRun, JournalEntry, Run, Wait

MESSAGES_AT_ONCE = 200


@dataclass(frozen=True)
class Part:
    region: str  # Where on the page it belongs. Also the name of its template.
    version: str
    html: str


def parts_of(run_id: int, known: Mapping[str, Part]) -> dict[str, Part]:
    """Each part by its element's id. One whose facts are as they were in `known` is not rendered again."""
    runs = Run.objects.defer("content", "user_notes")
    agent_runs = AgentRun.objects.filter(run_id=run_id).defer("definition")
    if known:
        # Long texts, which change only along with a status.
        runs, agent_runs = runs.defer("coordinator_report"), agent_runs.defer("task", "report")
    run, specialists = runs.get(pk=run_id), list(agent_runs)
    usage = usage_by_handle([run_id])[run_id]
    entries = JournalEntry.objects.filter(run_id=run_id).order_by().values_list("handle")
    journaled = dict(entries.annotate(Count("id")))
    parts = {}

    def add(name: str, region: str, facts: object, **context: Any) -> None:
        version = hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
        if name in known and known[name].version == version:
            parts[name] = known[name]
        else:
            context |= {"run": run, "id": name, "version": version}
            parts[name] = Part(region, version, render_to_string(f"runs/parts/{region}.html", context))

    spent = total(usage.values())
    add("summary", "summary", (_state(run), run.briefing_id, spent), usage=spent)
    for question in open_questions(run_id):
        add(f"question-{question.number}", "question", question.number, question=question)
    if run.status == Run.Status.COMPLETED:
        add("report", "report", run.finished_at)
    for handle, specialist in [(COORDINATOR, None), *((each.handle, each) for each in specialists)]:
        state = (_state(specialist), specialist.blocked_at) if specialist else None
        facts = (state, usage[handle], journaled.get(handle))
        add(f"agent-{handle}", "agent", facts, handle=handle, specialist=specialist, usage=usage[handle])
    return parts


def _state(work: Run | AgentRun) -> tuple[object, ...]:
    return work.status, work.started_at, work.finished_at, work.activity


def new_messages(after: Mapping[int, int]) -> list[tuple[int, int, str]]:
    """The run, number and HTML of the next messages past each run's given number."""
    later = Q(*(Q(run_id=run_id, number__gt=number) for run_id, number in after.items()), _connector=Q.OR)
    return [
        (message.run_id, message.number, render_to_string("runs/message.html", {"message": message}))
        for message in messages().filter(later)[:MESSAGES_AT_ONCE]
    ]


def fingerprints(run_ids: Iterable[int]) -> dict[int, tuple[object, ...]]:
    """In one query for all runs, something that differs once a run's page would."""

    def each_run(rows: QuerySet[Any], summary: Any) -> Subquery:
        return Subquery(
            rows.filter(run=OuterRef("pk")).order_by().values("run").annotate(x=summary).values("x")
        )

    state = Concat("status", "blocked_at", "finished_at", "activity", output_field=TextField())
    counted: list[QuerySet[Any]] = [
        Message.objects.all(),
        JournalEntry.objects.all(),
        ModelCall.objects.all(),
        Wait.objects.filter(ended_at=None),
    ]
    rows = Run.objects.filter(id__in=run_ids).values_list(
        *("id", "status", "finished_at", "activity"),
        each_run(AgentRun.objects.all(), StringAgg(state, ",", order_by="id")),
        *(each_run(rows, Count("*")) for rows in counted),
    )
    return {row[0]: row for row in rows}
