from django.utils import timezone

from core.schedules.language import actions
from core.schedules.phrases import parse


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    now = timezone.now()
    reading = actions.begin(owner, text, "UTC", now.date(), "gpt-6-luna")
    actions.record_answer(reading, "every day at 09:00", "")
    actions.show(reading, parse(reading.phrase, "UTC", now))
