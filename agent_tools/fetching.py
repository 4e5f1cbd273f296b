"""Getting a URL through the gateway."""

import base64
from dataclasses import dataclass

from langchain_core.tools import ToolException

from agent_tools.gateway import Gateway
from agent_tools.link import CALL_KEY, AgentFailure


@dataclass(frozen=True)
class Page:
    url: str  # After any redirects.
    content_type: str  # The header, as it came.
    body: bytes


def fetch(gateway: Gateway, url: str) -> Page:
    """Raises `ToolException` with the cause, unless the answer was a success."""
    try:
        answer = gateway.call("fetch", {"key": CALL_KEY.get(), "url": url})
    except AgentFailure as refusal:
        raise ToolException(str(refusal)) from refusal
    return Page(answer["url"], answer["content_type"], base64.b64decode(answer["body"]))
