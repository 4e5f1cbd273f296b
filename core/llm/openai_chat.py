"""OpenAI's two formats. Importing this loads its SDK."""

from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import _construct_lc_result_from_responses_api
from openai.types.responses import Response
from pydantic import BaseModel

from core.llm import openai_streams, streams
from core.llm.replies import CALL_EXTRAS, RAW_CALLS, REASONING_FIELDS


class ResponsesChat(ChatOpenAI):
    """OpenAI itself, which is asked to store nothing."""

    use_responses_api: bool | None = True
    store: bool | None = False

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        on_text = kwargs.pop("on_text", None)
        payload = self._get_request_payload(messages, **kwargs)
        if (self.profile or {}).get("reasoning_output", True):  # Other models refuse the request for it.
            payload["include"] = ["reasoning.encrypted_content"]
        if on_text:
            payload["stream"] = True
        response = self.root_client.responses.create(**_unwalked(payload, "input"))
        if on_text:
            response = Response.construct(**streams.whole(response, openai_streams.response, on_text))
        # LangChain raises on arguments that are no object, and the reply that was paid for is lost.
        calls = []
        for item in response.output or []:
            if item.type == "function_call":
                calls.append({"id": item.call_id, "name": item.name, "arguments": item.arguments})
                item.arguments = "{}"
        result = _construct_lc_result_from_responses_api(response)
        result.generations[0].message.additional_kwargs[RAW_CALLS] = calls
        return result


class CompatibleChat(ChatOpenAI):
    """Keeps what ChatOpenAI drops: reasoning that the server wants back, and tool calls as they came."""

    use_responses_api: bool | None = False

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        if not (on_text := kwargs.pop("on_text", None)):
            return super()._generate(messages, stop, run_manager, **kwargs)
        payload = self._get_request_payload(messages, stop=stop, **kwargs)
        stream = self.client.create(**payload | {"stream": True, "stream_options": {"include_usage": True}})
        return self._create_chat_result(streams.whole(stream, openai_streams.completion, on_text))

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
        return _unwalked(payload, "messages")


def _unwalked(payload: dict, history: str) -> dict:
    """Sends the history as it is. The SDK would spend most of a long call's CPU time walking its types."""
    return {**payload, history: [], "extra_body": {history: payload[history]}}
