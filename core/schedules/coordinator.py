"""`manage_schedule`: a coordinator changes the schedule of its own briefing."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import BaseModel

from agent_tools.shapes import ToolUse
from core.board.actions import post_as_agent
from core.briefings import actions as briefings
from core.briefings.models import MAX_SCHEDULE, Briefing
from core.coordinator.tools import Extra
from core.lib.errors import Refused
from core.runs.models import COORDINATOR, HUMAN, Run
from core.schedules import actions, phrases
from core.schedules.models import Schedule, ScheduleChange, Slot
from core.schedules.plan import first_after
from core.schedules.rule import Rule

SECOND = timedelta(seconds=1)


class ManageSchedule(BaseModel):
    """Set when this briefing runs, in plain English or cron. "off" ends its schedule."""

    schedule_text: str


def tell(run: Run) -> str:
    if run.briefing_id is None:
        return ""
    schedule = Schedule.objects.filter(briefing=run.briefing_id).first()
    return f"This briefing is scheduled already: {schedule.text[:120]}" if schedule else ""


def use(run: Run, call: ToolUse) -> str:
    if earlier := ScheduleChange.objects.filter(run=run, key=call.key).first():
        return earlier.answer
    if run.briefing is None:
        raise Refused("This run's briefing has been deleted, so there is nothing to schedule.")
    briefing = briefings.lock(run.briefing)
    if briefing.schedule_floor_minutes is None:
        raise Refused("The person does not let you change this briefing's schedule.")
    text = " ".join(ManageSchedule.model_validate(call.args).schedule_text.split())
    if not text:
        raise Refused('Give a schedule, such as "every weekday at 9am", or "off".')
    if fault := briefings.text_fault(text, MAX_SCHEDULE):
        raise Refused(fault)

    old, now = Schedule.objects.filter(briefing=briefing).first(), timezone.now()
    text = "" if text.lower() in phrases.OFF else text
    # The same words may mean a new time, as "in 3 hours" does once that has come.
    if text == briefing.schedule_text and (old is None or old.next_at or not briefing.runs_by_itself):
        return f"Nothing changed. {_state(briefing)}"
    # Only the grammar: a model's reading would count before the person had seen it.
    rule = (
        phrases.parse(text, old.rule.zone if old else actions.zone_of(briefing.owner), now) if text else None
    )
    after = _within_floor(run, rule, briefing.schedule_floor_minutes, now) if rule else now
    actions.replace(briefing, text, rule, after)

    answer = _state(briefing)
    briefing.schedule_changes.create(
        run=run,
        key=call.key,
        old_text=briefing.schedule_text,
        old_rule=old.rule_data if old else None,
        old_by_model=old.by_model if old else "",
        new_text=text,
        answer=answer,
    )
    link = f"[See or undo it](/briefings/{briefing.pk}/)."
    post_as_agent(run, COORDINATOR, call.key, f"I changed the schedule. {answer} {link}", [HUMAN])
    return answer


def _within_floor(run: Run, rule: Rule, minutes: int, now: datetime) -> datetime:
    """When the rule may take effect. Its first time counts too, or each run could ask for one soon after."""
    floor = timedelta(minutes=minutes)
    latest = Slot.objects.filter(briefing=run.briefing_id).exclude(run=None).first()
    held = max(now, _began(latest.run) + floor - SECOND) if latest and latest.run else now
    gap = rule.shortest_gap(now)
    if (gap and gap < floor) or first_after(rule, max(held, _began(run) + floor - SECOND)) is None:
        raise Refused(
            f"That is too soon or too often: the person wants {minutes:,} minutes or more between runs."
        )
    return held


def _began(run: Run) -> datetime:
    """Its slot's time, unless it was late: it may have queued, or beat may have been down."""
    minute = run.created_at.replace(second=0, microsecond=0)
    return max([minute, *Slot.objects.filter(run=run).values_list("due_at", flat=True)])


def _state(briefing: Briefing) -> str:
    schedule = Schedule.objects.filter(briefing=briefing).first()
    if schedule is None:
        return "The briefing has no schedule now."
    said = f"{schedule.description.rstrip('.')}."
    if schedule.next_at is None:
        return f"{said} It is paused, and only the person can resume it."
    return f"{said} Next: {schedule.next_at.astimezone(ZoneInfo(schedule.rule.zone)):%a %Y-%m-%d %H:%M}."


TOOLS = (Extra("manage_schedule", ManageSchedule, use, tell),)
