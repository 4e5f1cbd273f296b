from core.admin.records import OfAgentAdmin
from core.egress.models import Refusal


class RefusalAdmin(OfAgentAdmin):
    list_display = ["id", "run", "handle", "way", "host", "cause", "last_at"]
    list_filter = ["way", "last_at"]
    search_fields = [*OfAgentAdmin.search_fields, "host"]


PAGES = {Refusal: RefusalAdmin}
