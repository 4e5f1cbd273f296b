"""The chat model that every agent has. It knows no provider, and passes messages to the platform."""

import hashlib
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent_tools.link import LINK

PROVIDER = "relay"  # LangChain derives it from the class's name


class Relay(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return PROVIDER

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        # The same place in the same conversation gives the same key, and so the recorded reply.
        # A request for a summary has no tools, and its message a new id each time.
        tools, last = kwargs.get("tools", []), messages[-1]
        place = f"{len(messages)}:{last.id if tools and last.id else last.text}"
        key = hashlib.sha256(place.encode(errors="replace")).hexdigest()[:20]
        reply = LINK.get().ask(key, messages, tools)
        reply.id = key
        return ChatResult(generations=[ChatGeneration(message=reply)])
