"""Sends a reply as server-sent events, and holds or breaks it where the script says."""

import json
import select

from tests.support.standin import anthropic, gemini, responses
from tests.support.standin.wire import Rejected, Shown


class Stream:
    def __init__(self, wire, request, events, hold=None, breaks=""):
        self.wire, self.request, self.events = wire, request, list(events)
        self.hold, self.breaks = hold, breaks

    def send(self, handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.send_header("Transfer-Encoding", "chunked")
        handler.end_headers()
        shown = [place for place, event in enumerate(self.events, 1) if isinstance(event, Shown)]
        middle = shown[(len(shown) - 1) // 2] if shown else min(1, len(self.events) - 1)
        for event in self.events[:middle]:
            _chunk(handler, self._framed(event))
        if not outwait(self.hold, self.request, handler.connection) or self.breaks == "drop":
            handler.close_connection = True
            return
        for event in {"": self.events[middle:], "end": [], "error": [self._error()]}[self.breaks]:
            _chunk(handler, self._framed(event))
        _chunk(handler, b"")

    def _error(self):
        _, body = self.wire.error(529 if self.wire is anthropic else 503, Rejected(), None)
        return {**body["error"], "type": "error", "code": "server_error"} if self.wire is responses else body

    def _framed(self, event):
        data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        named = isinstance(event, dict) and self.wire in (anthropic, responses)
        end = "\r\n" if self.wire is gemini else "\n"
        return ((f"event: {event['type']}{end}" if named else "") + f"data: {data}{end}{end}").encode()


def outwait(hold, request, connection):
    """Whether the client is still there when the hold ends."""
    while hold and not hold.wait(0.02):
        watch = select.poll()
        watch.register(connection, select.POLLIN)
        if watch.poll(0):  # A waiting client sends nothing but its hang-up.
            request.hung_up.set()
            return False
    return True


def _chunk(handler, data):
    handler.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
