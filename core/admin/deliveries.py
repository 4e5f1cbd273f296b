from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.base import Record
from core.deliveries.actions import retry
from core.deliveries.models import Channel, Delivery


class ChannelAdmin(Record):
    list_display = ["id", "owner", "kind", "is_on", "topics"]
    list_filter = ["kind", "is_on"]
    search_fields = ["owner__username"]
    ordering = ["id"]


class DeliveryAdmin(Record):
    list_display = ["id", "channel", "event", "title", "state", "attempts", "detail", "created_at"]
    list_filter = ["state", "event", "channel__kind", "created_at"]
    search_fields = ["=run__id", "title", "detail"]
    actions = ["retry_each"]

    @admin.action(description="Retry")
    def retry_each(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        self.for_each(request, deliveries, retry, "It is being sent again.")


PAGES = {Channel: ChannelAdmin, Delivery: DeliveryAdmin}
