import pytest
from langchain_core.messages import AIMessage, HumanMessage

from agent_tools import conversation
from core.briefings.models import Briefing
from core.coordinator.desk import Desk
from core.deliverables.actions import take_baseline
from core.files.runs import run_folder
from core.runs import leases
from core.runs.state import change
from tests.support.browser import page  # noqa: F401
from tests.web.fixtures import api, briefing, finish, owner, run, started, web  # noqa: F401


class Coordinator:
    """The coordinator's side of a run. Each look is by a new desk, as after a crash."""

    def __init__(self, owner, *items):  # noqa: F811
        content = "Work.\n\n## Must deliver\n" + "".join(f"- {item}\n" for item in items)
        self.run = started(Briefing.objects.create(owner=owner, title="Quarterly report", content=content))
        change(self.run, model="openai:gpt-5", due_at=self.run.created_at)
        leases.claim(self.run.pk)
        self.shared = run_folder(self.run.pk) / "shared"
        self.shared.mkdir(parents=True)
        self.messages = [HumanMessage(content)]
        take_baseline(self.run, Desk(self.run).wanted)

    def look(self):
        handover = Desk(self.run).next_turn(self.messages)
        self.run.refresh_from_db()
        return handover

    def hear(self):
        self.messages.append(conversation.notice(self.look()))
        return self.messages[-1].text

    def answer(self, text="Done."):
        self.messages.append(AIMessage(text, id=f"reply-{len(self.messages)}"))
        return self.look()

    def command_ends(self, text, status="completed"):
        finish(self.run.agent_runs.get(finished_at=None), text, status)
        return self.look()

    def statuses(self):
        return list(self.run.receipts.values_list("round", "status"))


@pytest.fixture
def coordinator(owner, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    return lambda *items: Coordinator(owner, *items)
