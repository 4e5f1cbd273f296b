from core.admin.base import Record
from core.deliverables.models import Baseline, Receipt


class ReceiptAdmin(Record):
    list_display = ["id", "run", "round", "kind", "subject", "status", "checked_at"]
    list_filter = ["status", "kind", "created_at"]
    search_fields = ["=run__id", "subject", "detail"]
    ordering = ["-id"]


class BaselineAdmin(Record):
    list_display = ["id", "run", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["=run__id"]
    ordering = ["-id"]


PAGES = {Receipt: ReceiptAdmin, Baseline: BaselineAdmin}
