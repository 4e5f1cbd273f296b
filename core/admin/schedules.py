from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django_celery_beat.models import PeriodicTask

from core.admin.base import Record
from core.briefings.actions import adjust
from core.schedules.models import Pulse, Schedule, ScheduleChange, Slot


class ScheduleAdmin(Record):
    """Its text is edited on its briefing."""

    list_display = ["briefing", "text", "description", "state", "next_at"]
    list_filter = ["briefing__is_active", "briefing__owner", "next_at"]
    search_fields = ["=briefing__id", "briefing__title", "text"]
    ordering = ["next_at"]
    actions = ["pause_each", "resume_each"]

    @admin.action(description="Pause")
    def pause_each(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self.for_each(request, schedules, lambda each: adjust(each.briefing, is_active=False), "Paused.")

    @admin.action(description="Resume")
    def resume_each(self, request: HttpRequest, schedules: QuerySet[Schedule]) -> None:
        self.for_each(request, schedules, lambda each: adjust(each.briefing, is_active=True), "Resumed.")


class SlotAdmin(Record):
    list_display = ["due_at", "briefing", "outcome", "count", "run", "detail"]
    list_select_related = ["briefing", "run"]
    list_filter = ["outcome", "briefing__owner", "due_at"]
    search_fields = ["=briefing__id", "briefing__title", "detail"]


class ScheduleChangeAdmin(Record):
    list_display = ["created_at", "briefing", "old_text", "new_text", "stands"]
    list_filter = ["stands", "briefing__owner", "created_at"]
    search_fields = ["=briefing__id", "briefing__title", "new_text"]


class PulseAdmin(Record):
    list_display = ["seen_at", "is_tick"]
    list_filter = ["is_tick"]
    search_fields = ["=id"]


class PeriodicTaskAdmin(Record):
    list_display = ["name", "task", "interval", "enabled", "last_run_at"]
    list_filter = ["enabled"]
    search_fields = ["name"]


PAGES: dict[Any, Any] = {
    Schedule: ScheduleAdmin,
    Slot: SlotAdmin,
    ScheduleChange: ScheduleChangeAdmin,
    Pulse: PulseAdmin,
    PeriodicTask: PeriodicTaskAdmin,
}
