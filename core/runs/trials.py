"""Trying an agent: a run of one task, with no coordinator."""

from django.db import transaction

from core.accounts.models import User
from core.briefings.models import MAX_CONTENT
from core.catalog import model_names
from core.catalog.agents import find_agent
from core.lib.errors import Refused
from core.runs import actions, leases, specialists
from core.runs.models import AgentRun, Run
from core.runs.state import wake


def try_agent(owner: User, agent_name: str, task: str, model: str = "") -> Run:
    """`model` is for an agent that names none."""
    if len(task) > MAX_CONTENT:
        raise Refused(f"A task can have {MAX_CONTENT:,} characters, and this has {len(task):,}.")
    agent = find_agent(agent_name)
    model = model_names.resolve(agent.model or model or model_names.default_model()).name
    with transaction.atomic():
        run = Run.objects.create(
            kind=Run.Kind.TRIAL, owner=owner, title=f"Try {agent.name}", content=task, model=model
        )
        specialists.dispatch(run.pk, "trial", agent.name, task)
        wake(run)
    return run


def conclude(run_id: int) -> None:
    """The step that stands in for a coordinator's: the run ends as its one specialist did."""
    with leases.held(run_id) as run:
        specialist = run.agent_runs.get()
        if run.is_finished or not specialist.is_finished:
            return
        if specialist.status == AgentRun.Status.COMPLETED:
            actions.complete(run, specialist.report)
        elif specialist.status == AgentRun.Status.CANCELLED:
            actions.cancel(run_id)
        else:
            actions.fail(run_id, specialist.error_message)
