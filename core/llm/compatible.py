"""Chat Completions, as servers other than OpenAI's speak it. Importing this loads the OpenAI SDK."""

from typing import Any

from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from core.llm.replies import CALL_EXTRAS, RAW_CALLS, REASONING_FIELDS


class CompatibleChat(ChatOpenAI):
    """Keeps what ChatOpenAI drops: reasoning that the server wants back, and tool calls as they came."""

    def _create_chat_result(self, response: Any, generation_info: dict | None = None) -> ChatResult:
        if isinstance(response, BaseModel):
            response = response.model_dump(warnings=False)
        if not isinstance(response, dict) or not response.get("choices"):
            error = response.get("error") if isinstance(response, dict) else None
            raise ValueError(error or "the answer is not a chat completion")
        choice = response["choices"][0]
        if choice.get("error"):
            raise ValueError(choice["error"])
        message = choice["message"]
        message["role"] = "assistant"
        calls = message.pop("tool_calls", None) or []
        result = super()._create_chat_result(response, generation_info)
        kept = result.generations[0].message.additional_kwargs
        kept.update({name: message[name] for name in REASONING_FIELDS if message.get(name)})
        kept[RAW_CALLS] = [{**(call.get("function") or {}), "id": call.get("id")} for call in calls]
        if any(extras := [call.get("extra_content") for call in calls]):
            kept[CALL_EXTRAS] = extras
        return result

    def _get_request_payload(self, input_: Any, **kwargs: Any) -> dict:
        payload = super()._get_request_payload(input_, **kwargs)
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            kept = message.additional_kwargs
            sent.update({name: kept[name] for name in REASONING_FIELDS if name in kept})
            for call, extra in zip(sent.get("tool_calls", []), kept.get(CALL_EXTRAS, []), strict=False):
                if extra:
                    call["extra_content"] = extra
        # OpenAI's own models take only the new name for the limit, and Ollama only the old one.
        if "max_completion_tokens" in payload and not self.profile:
            payload["max_tokens"] = payload.pop("max_completion_tokens")
        return payload
