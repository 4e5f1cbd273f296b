"""What a worker would write, for the tests that have none."""

from langchain_core.messages import AIMessage, ToolMessage, message_to_dict

from agent_tools.shapes import Entry
from core.board.actions import post_as_agent
from core.runs import journal
from core.runs.state import locked


def write(specialist, key, kind, data):
    with locked(specialist.run_id) as run:
        journal.append(run, specialist.handle, [Entry(key=key, kind=kind, data=data)])


def call(specialist, key, command):
    reply = AIMessage("", tool_calls=[{"id": key, "name": "bash", "args": {"command": command}}])
    write(specialist, key, "reply", message_to_dict(reply))
    write(specialist, f"{key}-0-start", "start", {"name": "bash"})


def result(specialist, key, text):
    write(specialist, f"{key}-0", "result", message_to_dict(ToolMessage(text, tool_call_id=key)))


def say(specialist, *texts):
    with locked(specialist.run_id) as run:
        for text in texts:
            post_as_agent(run, specialist.handle, text[:50], text)
