from core.assistant.models import Proposal
from core.board.models import Message
from core.conversations.actions import conversation_with
from core.conversations.models import Turn


def add(owner, briefing, run, text):
    talk = conversation_with(owner, "generalist")
    talk.draft = text
    talk.save()
    message = Message.objects.create(run=talk.run, number=1, key="first", sender="human", text=text)
    talk.run.agent_runs.create(key="first", agent_name="generalist", handle="generalist-1", definition={})
    Turn.objects.create(conversation=talk, message=message, board=talk.run, text=text, heard=True)
    changes = {"title": text, "content": text}
    Proposal.objects.create(run=talk.run, message=message, changes=changes, **changes)
