"""The HTTP side: checks a request as its provider would, and lets the script answer it."""

import contextlib
import json
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.standin import anthropic, chat, gemini, listing, responses
from tests.support.standin.script import Events, Failure, Reply, Usage
from tests.support.standin.streaming import Stream, outwait
from tests.support.standin.wire import Rejected, arguments

FORMATS = {
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": anthropic,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}
KINDS = {401: "key", 404: "model"}


class StandIn:
    """`with StandIn(script) as s`. The script runs on the request's thread; its errors surface on exit."""

    key = "standin-0123456789abcdef"

    def __init__(self, script=lambda request: Reply("Done."), port=0):
        self.script = script
        self.requests = []  # Those that reached the script.
        self.refusals = []  # Why each of the others did not.
        self.context_window = 1_000_000
        self.needs_key = True
        self.binds_reasoning = False  # Tie Anthropic's signatures to all that came before them.
        self.models = ["qwen3:8b", "llama4"]
        self.listing = None  # Status, body and headers, in place of the list of models.
        self.listings = []  # The path and headers of each request for it.
        self._errors = []
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.standin = self
        self._server.connections = set()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def env(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"], self.key),
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, kind, error, traceback):
        # Shutting the listening socket wakes the server's loop at once.
        for connection in [self._server.socket, *self._server.connections]:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.shutdown()
        self._server.server_close()
        if self._errors and not error:
            raise self._errors[0]

    def answer(self, path, headers, data, connection=None):
        """Status, body and headers."""
        received = time.time()
        wire = next((wire for ending, wire in FORMATS.items() if path.endswith(ending)), None)
        if not wire:
            self.refusals.append(f"No such path: {path}")
            return 404, "404 page not found", {}
        try:
            request, tokens = self._admit(wire, path, headers, data)
        except Rejected as rejected:
            self.refusals.append(f"{rejected.kind}: {rejected}")
            return *wire.error(400, rejected, None), {}
        request.api, request.headers, request.received = wire.__name__.rpartition(".")[2], headers, received
        self.requests.append(request)
        try:
            reply = self.script(request)
            if isinstance(reply, Failure):
                return _failed(wire, request, reply)
            if isinstance(reply, Events):
                return 200, Stream(wire, request, reply.events), {}
            whole = wire.write(request, reply, reply.usage or Usage(tokens, _tokens(reply)))
            if request.streamed:
                events = wire.stream(request, reply, whole)
                return 200, Stream(wire, request, events, reply.hold, reply.breaks), {}
            return 200 if outwait(reply.hold, request, connection) and not reply.breaks else 0, whole, {}
        except Exception as error:  # noqa: BLE001 - raised again on exit
            self._errors.append(error)
            return *wire.error(400, Rejected(f"The stand-in's script raised {error!r}"), None), {}

    def _admit(self, wire, path, headers, data):
        if self.needs_key and wire.key(headers) != self.key:
            raise Rejected(wire.key(headers), "key")
        try:
            request = wire.read(path, json.loads(data), self.binds_reasoning)
        except (KeyError, TypeError, ValueError) as error:
            raise Rejected(f"Malformed request: {error!r}") from error
        request.streamed = bool(request.body.get("stream")) or path.endswith(":streamGenerateContent")
        if "missing" in request.model:
            raise Rejected(request.model, "model")
        request.messages = _merged(request.messages)
        tokens = (len(request.system) + len(json.dumps(request.body.get("tools", "")))) // 4
        tokens += sum(map(_tokens, request.messages))
        if tokens > self.context_window:
            raise Rejected(f"{tokens} tokens > {self.context_window}", "overflow")
        return request, tokens


def _failed(wire, request, failure):
    kind = "quota" if failure.quota else KINDS.get(failure.status, "invalid")
    rejected = Rejected(request.model if kind == "model" else "The request was not accepted.", kind)
    status, body = wire.error(failure.status, rejected, failure.retry_after)
    if failure.body is not None:
        status, body = failure.status, failure.body
    in_header = failure.retry_after is not None and wire is not gemini
    return status, body, {"Retry-After": failure.retry_after} if in_header else {}


def _tokens(message):
    return 1 + (len(message.text) + sum(len(arguments(call)) for call in message.calls)) // 4


def _merged(turns):
    merged = []
    for turn in turns:
        if merged and turn.role == merged[-1].role == "user":
            merged[-1].text += f"\n\n{turn.text}"
        else:
            merged.append(turn)
    return merged


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # A client may die at any point.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self):
        standin, received = self.server.standin, {name.lower(): value for name, value in self.headers.items()}
        standin.listings.append((self.path, received))
        self.reply(*standin.listing or listing.answer(standin, self.path, received))

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        status = 0
        if len(data) == length:
            received = {name.lower(): value for name, value in self.headers.items()}
            path = self.path.partition("?")[0]
            status, body, headers = self.server.standin.answer(path, received, data, self.connection)
        if not status:
            self.close_connection = True
        elif isinstance(body, Stream):
            body.send(self)
        else:
            self.reply(status, body, headers)

    def reply(self, status, body, headers):
        kind, text = ("text/html", body) if isinstance(body, str) else ("application/json", json.dumps(body))
        payload = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(payload), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass
