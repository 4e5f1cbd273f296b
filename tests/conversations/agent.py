"""Stands where the runner does, and calls what the gateway calls."""

import uuid

from langchain_core.messages import AIMessage

from agent_tools import conversation
from agent_tools.propose_briefing import ProposeBriefing
from core.assistant import proposals
from core.assistant.models import Proposal
from core.conversations import turns
from core.conversations.access import speaker
from core.conversations.actions import conversation_with
from core.runs.state import locked


class Agent:
    def __init__(self, user, name="aide"):
        self.talk, self.after = conversation_with(user, name), 0

    def hear(self):
        with locked(self.talk.pk) as run:
            handover = turns.hand_over(run, speaker(run.pk), self.after)
        self.after = (handover and handover.through) or self.after
        return handover and handover.text

    def say(self, text, key=None):
        entry = conversation.entry(AIMessage(text, id=key or uuid.uuid4().hex))
        with locked(self.talk.pk) as run:
            turns.append(run, speaker(run.pk), [entry])

    def propose(self, key=None, **wish):
        with locked(self.talk.pk) as run:
            proposals.propose(run, speaker(run.pk), key or uuid.uuid4().hex, ProposeBriefing(**wish))
        return Proposal.objects.first()


def said(run):
    return list(run.messages.values_list("sender", "text"))
