"""Gemini's generateContent. Importing this loads Google's SDK."""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import httpx
from google.genai.errors import APIError, UnknownApiResponseError
from google.genai.types import Candidate, Content, GenerateContentResponse, Part
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_google_genai.chat_models import _response_to_result

from core.llm.failures import BrokenOff
from core.llm.streams import OnText, is_unstreamed

# The SDK neither closes a stream that is left early nor hands out its response.
_opened: ContextVar[list[httpx.Response]] = ContextVar("opened")


def _note(response: httpx.Response) -> None:
    _opened.get([]).append(response)


CONNECTIONS = {
    # The default lets only a hundred calls be in flight.
    "limits": httpx.Limits(max_connections=1000, max_keepalive_connections=100),
    "event_hooks": {"response": [_note]},
}


class GoogleChat(ChatGoogleGenerativeAI):
    vertexai: bool | None = False
    use_interactions_api: bool | None = False

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        if not (on_text := kwargs.pop("on_text", None)):
            return super()._generate(messages, stop, run_manager, **kwargs)
        assert self.client
        request = self._prepare_request(messages, stop=stop, **kwargs)
        opened: list[httpx.Response] = []
        token = _opened.set(opened)
        try:
            return _response_to_result(_whole(self.client.models.generate_content_stream(**request), on_text))
        except UnknownApiResponseError:
            if is_unstreamed(opened[-1]):
                raise
            raise BrokenOff from None
        except APIError as error:
            if opened[-1].is_success:  # It came within the stream.
                raise ValueError(error.details["error"]) from None
            raise
        finally:
            _opened.reset(token)
            for response in opened:
                response.close()

    def _prepare_request(self, messages: list[BaseMessage], **kwargs: Any) -> dict[str, Any]:
        request = super()._prepare_request(messages, automatic_function_calling={"disable": True}, **kwargs)
        # The SDK renames a history's fields in Python, which takes five times as long as all the rest.
        contents = [
            content.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
            for content in request["contents"]
        ]
        request["config"].http_options.extra_body = {"contents": contents}
        return {**request, "contents": request["contents"][:1]}


def _whole(chunks: Iterator[GenerateContentResponse], on_text: OnText) -> GenerateContentResponse:
    answer = GenerateContentResponse()
    ending: Candidate | None = None
    parts: list[Part] = []
    text = ""
    for chunk in chunks:
        for name in ("usage_metadata", "prompt_feedback", "model_version"):
            setattr(answer, name, getattr(chunk, name) or getattr(answer, name))
        for candidate in (chunk.candidates or [])[:1]:
            ending = candidate if candidate.finish_reason else ending
            for part in (candidate.content and candidate.content.parts) or []:
                _add(parts, part)
                if part.text and not part.thought:
                    on_text(text := text + part.text)
    if ending:
        answer.candidates = [ending.model_copy(update={"content": Content(role="model", parts=parts)})]
    elif not (answer.prompt_feedback and answer.prompt_feedback.block_reason):
        raise BrokenOff
    return answer


def _add(parts: list[Part], part: Part) -> None:
    """Text comes in pieces, and its signature often in a last, empty one."""
    last = parts[-1] if parts else Part()
    both_signed = last.thought_signature and part.thought_signature
    if last.text is None or part.text is None or bool(last.thought) != bool(part.thought) or both_signed:
        parts.append(part)
    else:
        last.text += part.text
        last.thought_signature = last.thought_signature or part.thought_signature
