from core.admin.base import Record
from core.schedules.readings import ScheduleReading


class ScheduleReadingAdmin(Record):
    list_display = [
        "id",
        "owner",
        "text",
        "phrase",
        "model",
        "input_tokens",
        "output_tokens",
        "cost",
        "created_at",
    ]
    list_select_related = ["owner"]
    list_filter = ["model", "created_at"]
    search_fields = ["text", "phrase", "owner__username"]
    ordering = ["-id"]


PAGES = {ScheduleReading: ScheduleReadingAdmin}
