"""What `beat` runs. Its one periodic task is the tick, which `core.schedules.firing` carries out."""

from django.db import connection
from django_celery_beat.schedulers import DatabaseScheduler


class Scheduler(DatabaseScheduler):
    def schedule_changed(self) -> bool:
        """Nothing edits the tick, so Postgres need not be asked each time. It is read every five minutes."""
        connection.close()
        return False

    def install_default_entries(self, data: object) -> None:
        """No task has a result to clear away."""
