from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "core"
    verbose_name = "Readyroom"

    def ready(self) -> None:
        import_module("core.config.celery")  # every process may wake a run
        import_module("core.schedules.actions")  # and may save a briefing
        import_module("core.deliveries.causes")  # or do what someone is to be told of
