"""Gemini's generateContent. Importing this loads Google's SDK."""

from typing import Any

import httpx
from langchain_core.messages import BaseMessage
from langchain_google_genai import ChatGoogleGenerativeAI

# The default lets only a hundred calls be in flight.
CONNECTIONS = {"limits": httpx.Limits(max_connections=1000, max_keepalive_connections=100)}


class GoogleChat(ChatGoogleGenerativeAI):
    vertexai: bool | None = False
    use_interactions_api: bool | None = False

    def _prepare_request(self, messages: list[BaseMessage], **kwargs: Any) -> dict[str, Any]:
        request = super()._prepare_request(messages, automatic_function_calling={"disable": True}, **kwargs)
        # The SDK renames a history's fields in Python, which takes five times as long as all the rest.
        contents = [
            content.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
            for content in request["contents"]
        ]
        request["config"].http_options.extra_body = {"contents": contents}
        return {**request, "contents": request["contents"][:1]}
