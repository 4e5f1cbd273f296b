from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from core.briefings import actions as briefings
from core.schedules import pulse
from core.schedules.models import ScheduleChange, Slot


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    briefings.change(briefing, {"schedule_text": "0 9 * * *"})
    Slot.objects.create(briefing=briefing, due_at=timezone.now(), outcome="launched", run=run, detail=text)
    ScheduleChange.objects.create(briefing=briefing, run=run, key="first", new_text=text, answer=text)
    pulse.record(timezone.now())
    every = IntervalSchedule.objects.create(every=2, period="seconds")
    PeriodicTask.objects.create(name="Tick", task="readyroom.tick", interval=every)
