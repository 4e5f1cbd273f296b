"""Which tools each grant gives. The runner builds from this, and the gateway holds it to it."""

from collections.abc import Iterable

from agent_tools import message_board

# Every specialist has these. Its volumes decide what they reach.
FILE_TOOLS = {
    "ls": "List a folder.",
    "read_file": "Read lines of a file.",
    "write_file": "Write a file.",
    "edit_file": "Replace exact text in a file.",
}
TOOLS_BY_GRANT = {"bash": ["bash"], "message_board": list(message_board.SCHEMAS)}


def tool_names(grants: Iterable[str]) -> set[str]:
    return {*FILE_TOOLS, *(name for grant in grants for name in TOOLS_BY_GRANT.get(grant, ()))}
