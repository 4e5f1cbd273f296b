"""What a model is first sent. After a change that you mean, delete the snapshot and run this twice."""

import json
import re
from pathlib import Path

from tests.support.play import dispatch, echo, play

SNAPSHOT = Path(__file__).with_name("first_requests.txt")


def shown(request):
    # Other tests add agents to this installation.
    system = re.sub(r"\n- \S+: For a test\..*", "", request.system)
    tools = [json.dumps(tool["function"]) for tool in request.body["tools"]]
    return "\n".join([re.sub(r"Today is \w+ [\d-]+", "Today is DATE", system), "", *tools, ""])


def test_first_requests_are_as_in_the_snapshot(room, model):
    model.script = play(coordinator=[dispatch("a"), echo], a=["Done."])
    room.carry_out()
    sent = "\n========\n\n".join(map(shown, model.requests[:2]))
    if not SNAPSHOT.exists():
        SNAPSHOT.write_text(sent)
        raise AssertionError(f"Wrote {SNAPSHOT.name}. Read it, and run this again.")
    assert sent == SNAPSHOT.read_text()
