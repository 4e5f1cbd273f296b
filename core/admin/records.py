"""Rows that are only there to be looked at."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from core.admin.base import Record


class SecretAdmin(Record):
    """Deleting one revokes it."""

    list_display = ["id", "user", "created_at"]
    list_filter = ["user", "created_at"]
    search_fields = ["user__username"]
    exclude = ["digest"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_delete_permission(self, request, obj)


class AttemptAdmin(Record):
    list_display = ["id", "run", "agent_run", "host", "created_at", "ended_at", "outcome"]
    list_select_related = ["run", "agent_run"]
    list_filter = ["host", "created_at"]
    search_fields = ["=run__id", "agent_run__handle", "outcome"]
    ordering = ["-created_at"]
    exclude = ["token_hash"]


class OfAgentAdmin(Record):
    search_fields = ["=run__id", "handle"]
    ordering = ["-id"]


class JournalEntryAdmin(OfAgentAdmin):
    list_display = ["id", "run", "handle", "kind", "created_at"]
    list_filter = ["kind", "created_at"]


class NoticeAdmin(OfAgentAdmin):
    list_display = ["id", "run", "handle", "sender", "urgent", "handed_over", "created_at"]
    list_filter = ["urgent", "handed_over", "created_at"]
    search_fields = [*OfAgentAdmin.search_fields, "text"]


class WaitAdmin(OfAgentAdmin):
    list_display = ["id", "run", "handle", "on", "until", "ended_at"]
    list_filter = [("ended_at", admin.EmptyFieldListFilter), "created_at"]


class ModelCallAdmin(OfAgentAdmin):
    list_display = ["id", "run", "handle", "model", "input_tokens", "output_tokens", "cost", "created_at"]
    list_filter = ["model", "created_at"]
    empty_value_display = "unknown"


class MessageAdmin(Record):
    list_display = ["id", "run", "number", "sender", "recipients", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["=run__id", "sender", "text"]
    ordering = ["-id"]


class HostAdmin(Record):
    list_display = ["name", "sandbox", "trouble", "seen_at"]
    list_filter = ["sandbox"]
    search_fields = ["name", "problem"]
