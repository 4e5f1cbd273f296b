"""Scheduled briefings, and times in 2027. The `clock` fixture starts on Monday 1 March, at 08:30 UTC."""

from datetime import datetime

from core.briefings import actions
from core.briefings.models import Briefing
from core.schedules.models import Schedule


def at(time):
    return datetime.fromisoformat(f"2027-{time}Z")


def scheduled(owner, text, **fields):
    fields = {"title": "News", "content": "@generalist Go."} | fields
    return actions.save(Briefing(owner=owner, schedule_text=text, **fields))


def next_of(briefing):
    return Schedule.objects.get(briefing=briefing).next_at
