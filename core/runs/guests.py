"""Work that an agent did elsewhere, logged as a run.

Nothing here is ever owed a step or a sandbox: the run is never due, and its one AgentRun is made
only when it has ended. Until then the agent's name and the request's key are on its first journal entry.
"""

import hashlib
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from core.accounts.models import User
from core.briefings.models import MAX_CONTENT
from core.lib.errors import Refused
from core.lib.fields import storable
from core.runs.models import COORDINATOR, HUMAN, AgentRun, JournalEntry, Run
from core.runs.state import change, changed, locked

KEY = "guest"  # of its AgentRun, in place of a tool call
OUTCOMES = (Run.Status.COMPLETED, Run.Status.FAILED)
STATUSES = (Run.Status.RUNNING, *OUTCOMES)
LIMITS = {"title": 200, "agent_name": 100, "model": 200, "key": 200, "content": MAX_CONTENT}
MAX_REPORT = 1_000_000
# With no key, a request is taken for a retry if the very same one came this recently.
RETRY_WINDOW = timedelta(minutes=10)


@dataclass(frozen=True)
class Outcome:
    """With no status, an error means `failed`, a report `completed`, and neither `running`."""

    status: str = ""
    report: str = ""
    error_message: str = ""


@dataclass(frozen=True)
class Work:
    title: str
    content: str = ""
    agent_name: str = ""
    model: str = ""
    key: str = ""
    started_at: datetime | None = None


def register(owner: User, work: Work, outcome: Outcome) -> Run:
    """A key that was used before stands for the same run, and an outcome sent with it finishes that run."""
    outcome = _settled(outcome)
    _check(work)
    same = hashlib.sha256(ascii((astuple(work), astuple(outcome))).encode()).hexdigest()
    key = f"key:{storable(work.key)}" if work.key else f"same:{same}"
    with transaction.atomic():
        # One request at a time for each user, or two tries at once would both find nothing.
        User.objects.select_for_update(no_key=True).get(pk=owner.pk)
        guests = Run.objects.filter(owner=owner, kind=Run.Kind.GUEST)
        if not work.key:
            guests = guests.filter(status=outcome.status, created_at__gt=timezone.now() - RETRY_WINDOW)
        earlier = JournalEntry.objects.filter(run__in=guests, key=key).values_list("run_id", flat=True)
        run_id = next(iter(earlier.order_by()), None) or _open(owner, work, key)
        return finish(run_id, outcome) if outcome.status in OUTCOMES else Run.objects.get(pk=run_id)


def _open(owner: User, work: Work, key: str) -> int:
    run = Run.objects.create(
        kind=Run.Kind.GUEST,
        owner=owner,
        title=storable(" ".join(work.title.split())),
        content=_tidy(work.content),
        model=storable(work.model.strip()),
        status=Run.Status.RUNNING,
        started_at=work.started_at or timezone.now(),
    )
    handle = slugify(work.agent_name)[: LIMITS["agent_name"]]
    handle = "guest" if handle in ("", COORDINATOR, HUMAN) else handle
    _journal(run, handle, key, "input", run.content or run.title)
    changed(run)
    return run.pk


def finish(run_id: int, outcome: Outcome) -> Run:
    outcome = _settled(outcome)
    if outcome.status not in OUTCOMES:
        raise Refused("To finish a run, give its report or its error.")
    with locked(run_id) as run:
        if run.kind != Run.Kind.GUEST:
            raise Refused("Only a guest's run can be finished from outside. Readyroom carries this one out.")
        # The clock fails a run that is left open, but a late report is still wanted.
        timed_out = run.status == Run.Status.FAILED and run.seconds_used >= settings.MAX_RUN_SECONDS
        if run.is_finished and not (timed_out and not run.agent_runs.exists()):
            if outcome == Outcome(run.status, run.coordinator_report, run.error_message):
                return run
            how = "was stopped" if run.status == Run.Status.CANCELLED else f"has already {run.status}"
            raise Refused(f"Run {run.pk} {how}. To log this outcome, register a new run, with another key.")
        ending = {
            "status": outcome.status,
            "error_message": outcome.error_message,
            "finished_at": timezone.now(),
        }
        change(run, coordinator_report=outcome.report, **ending)
        handle = JournalEntry.objects.values_list("handle", flat=True).get(run=run, kind="input")
        AgentRun.objects.create(
            run=run,
            key=KEY,
            agent_name=handle,
            handle=handle,
            task=run.content or run.title,
            model=run.model,
            definition={},
            report=outcome.report,
            started_at=run.started_at,
            **ending,
        )
        _journal(run, handle, "outcome", "reply", outcome.report or outcome.error_message)
        changed(run)
    return run


def _journal(run: Run, handle: str, key: str, kind: str, text: str) -> None:
    message = {"type": "human" if kind == "input" else "ai", "data": {"content": text}}
    JournalEntry.objects.create(run=run, handle=handle, key=key, kind=kind, data=message)


def _tidy(text: str) -> str:
    return storable(text.removeprefix("\ufeff").replace("\r\n", "\n")) if text.strip() else ""


def _settled(given: Outcome) -> Outcome:
    report, error = _tidy(given.report), _tidy(given.error_message)
    status = given.status or ("failed" if error else "completed" if given.report else "running")
    if status not in STATUSES:
        raise Refused(f"The status must be one of {', '.join(STATUSES)}.")
    if max(len(report), len(error)) > MAX_REPORT:
        raise Refused(f"A report or an error can have up to {MAX_REPORT:,} characters.")
    if status == Run.Status.RUNNING and report:
        raise Refused("A run that is still running has no report yet. Send it when you finish the run.")
    if status == Run.Status.COMPLETED and not report:
        raise Refused("The report is empty. Say what was done.")
    if (status == Run.Status.FAILED) != bool(error):
        raise Refused("A failed run needs an error that says why, and no other run can have one.")
    return Outcome(status, report, error)


def _check(work: Work) -> None:
    if not work.title.strip():
        raise Refused("Give the run a title.")
    for name, limit in LIMITS.items():
        if (length := len(getattr(work, name))) > limit:
            raise Refused(f"The {name} can have up to {limit:,} characters, and it has {length:,}.")
    if work.started_at and work.started_at > timezone.now():
        raise Refused("The start time is in the future. Give it with its zone, as in 2026-03-01T09:30+01:00.")
