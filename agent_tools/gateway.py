"""The runner's side of the socket."""

import http.client
import json
import os
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NoReturn

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage, messages_from_dict, messages_to_dict
from langchain_core.tools import ToolException

from agent_tools import layout
from agent_tools.link import AgentFailure
from agent_tools.shapes import Entry, Handover, ToolUse

# How long a sandbox waits for the platform to come back. After that it is started again from its journal.
PATIENCE = 3600
SERVER_ERRORS = 5


class Gateway:
    prompt = ""

    def __init__(self, token: str) -> None:
        self.token = token

    def ask(self, key: str, messages: list[BaseMessage], tools: list[dict[str, Any]]) -> AIMessage:
        answer = self.call("model", {"key": key, "messages": messages_to_dict(messages), "tools": tools})
        if "overflow" in answer:
            raise ContextOverflowError(answer["overflow"])
        reply = messages_from_dict([answer["reply"]])[0]
        assert isinstance(reply, AIMessage)
        return reply

    def journal(self, entries: Sequence[Entry]) -> None:
        self.call("journal", {"entries": [entry.model_dump() for entry in entries]})

    def use(self, call: ToolUse) -> str:
        try:
            return self.call("tool", call.model_dump())["text"]
        except AgentFailure as refusal:
            raise ToolException(str(refusal)) from refusal

    def inbox(self, after: int) -> Handover:
        """Blocks while the agent is waiting for an answer."""
        return Handover.model_validate(self.wait_for("inbox", {"after": after}))

    def wait_for(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        while not (answer := self.call(route, body)):
            pass  # the gateway held the call for a while, and has nothing yet
        return answer

    def call(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        """Every route is safe to call twice, so this tries until the gateway answers."""
        payload = json.dumps(body).encode()
        away = errors = 0.0
        while True:
            if away > PATIENCE:
                leave("The gateway has been away too long.")
            try:
                status, content = self._post(route, payload)
            except (OSError, http.client.HTTPException):
                status, content = 503, b""
            if status == 200:
                return json.loads(content)
            if status == 401:
                leave("The gateway has ended this attempt.")
            if status < 500:
                raise AgentFailure(content.decode())
            errors += status != 503
            if errors >= SERVER_ERRORS:
                raise AgentFailure(f"The gateway failed on `{route}`. Its log has the cause.")
            pause = 0.2 if away < 60 else 1
            time.sleep(pause)
            away += pause

    def _post(self, route: str, payload: bytes) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("gateway")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(layout.SOCKET))
            connection.request("POST", f"/{route}", payload, {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            return response.status, response.read()


def leave(why: str) -> NoReturn:
    """Exit from any thread, without waiting for the others."""
    print(why, file=sys.stderr, flush=True)
    os._exit(0)
