from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.base import Record
from core.triggers.actions import turn_off_hook
from core.triggers.models import Hook, HookCall, Watch, WatchCheck


class HookAdmin(Record):
    list_display = ["briefing", "is_on", "per_hour"]
    list_filter = ["briefing__owner"]
    search_fields = ["=briefing__id", "briefing__title", "=slug"]
    actions = ["turn_off_each"]

    @admin.action(description="Turn off")
    def turn_off_each(self, request: HttpRequest, hooks: QuerySet[Hook]) -> None:
        self.for_each(request, hooks, lambda each: turn_off_hook(each.briefing), "Turned off.")


class HookCallAdmin(Record):
    list_display = ["created_at", "hook", "outcome", "key", "run", "detail"]
    list_select_related = ["hook", "run"]
    list_filter = ["outcome", "created_at"]
    search_fields = ["=hook__briefing__id", "key"]


class WatchAdmin(Record):
    list_display = ["briefing", "source", "baseline_at"]
    list_filter = ["source", "briefing__owner"]
    search_fields = ["=briefing__id", "briefing__title"]


class WatchCheckAdmin(Record):
    list_display = ["created_at", "watch", "outcome", "by_hand", "detail"]
    list_filter = ["outcome", "created_at"]
    search_fields = ["=watch__briefing__id", "detail"]


PAGES: dict[Any, Any] = {
    Hook: HookAdmin,
    HookCall: HookCallAdmin,
    Watch: WatchAdmin,
    WatchCheck: WatchCheckAdmin,
}
