from core.admin.base import Record
from core.assistant.models import Proposal
from core.conversations.models import Conversation, Turn


class ConversationAdmin(Record):
    list_display = ["run", "owner", "agent_name"]
    search_fields = ["owner__username", "agent_name"]
    list_filter = ["agent_name"]


class TurnAdmin(Record):
    list_display = ["id", "conversation", "board", "heard", "closed_at"]
    search_fields = ["=board__id"]
    list_filter = ["heard"]
    ordering = ["-id"]


class ProposalAdmin(Record):
    list_display = ["id", "run", "title", "launch", "state"]
    search_fields = ["title"]
    list_filter = ["state"]


PAGES = {Conversation: ConversationAdmin, Turn: TurnAdmin, Proposal: ProposalAdmin}
