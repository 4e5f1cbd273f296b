from django.contrib import admin

from core.admin.base import Record
from core.catalog.mcp_models import McpServer
from core.mcp_calls.models import McpCall


class McpServerAdmin(Record):
    """Changed in Settings, which tests a server as it saves it."""

    list_display = ["name", "problem", "tested_at"]
    list_filter = [("problem", admin.EmptyFieldListFilter), "tested_at"]
    search_fields = ["name", "url"]


class McpCallAdmin(Record):
    list_display = ["id", "agent_run", "server", "tool", "created_at"]
    list_filter = ["server", "created_at"]
    search_fields = ["=agent_run__run__id", "server", "tool"]
    ordering = ["-id"]


PAGES = {McpServer: McpServerAdmin, McpCall: McpCallAdmin}
