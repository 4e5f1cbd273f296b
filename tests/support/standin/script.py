"""The terms a script is written in, which are the same for every provider."""

import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Call:
    name: str
    args: dict | str = field(default_factory=dict)  # A string is sent as it is, however broken.
    id: str | None = None


@dataclass
class Turn:
    """One message. Consecutive user messages count as one, with a blank line between them."""

    role: str  # user, assistant or tool
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    call_id: str = ""  # The call that a tool turn answers.


@dataclass
class Request:
    model: str
    system: str
    tools: list[str]
    messages: list[Turn]
    body: dict
    api: str = ""  # chat, responses, anthropic or gemini
    headers: dict = field(default_factory=dict)
    received: float = field(default_factory=time.time)
    streamed: bool = False
    hung_up: threading.Event = field(default_factory=threading.Event)  # The client left a held reply.


class Usage(NamedTuple):
    input: int  # Cache reads and writes included.
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass
class Reply:
    """Only OpenAI's formats can carry broken arguments. With them, Anthropic's reply is one cut off at
    the token limit, and Gemini's is MALFORMED_FUNCTION_CALL and has no calls.

    Streamed text comes a word at a time. `hold` and `breaks` act after the first half of the words, or on
    an unstreamed reply before any of it."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    refused: bool = False
    usage: Usage | None = None  # By default, a token for every four characters.
    hold: threading.Event | None = None  # The rest is sent once this is set.
    breaks: str = ""  # "drop" the connection, "end" the stream as if it were whole, or send an "error".


@dataclass
class Failure:
    status: int  # 0 drops the connection without an answer.
    retry_after: float | str | None = None
    quota: bool = False  # The provider's answer, and status, for an account with nothing left.
    body: dict | str | None = None  # In place of the provider's usual one.


@dataclass
class Events:
    """A stream that is sent as it is written here: JSON for a dict, and a string unchanged."""

    events: list[dict | str]
