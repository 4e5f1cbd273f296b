"""Serves MCP servers over HTTP, behind a credential."""

import socket
import threading
import time

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from tests.mcp_servers import tracker

KEY = "trk_9fK2/xQ+7mZp41Lw"


class Hosted:
    """`gate` may answer a request in the server's place."""

    def __init__(self, transport="http", server=None, header=("authorization", f"Bearer {KEY}"), **options):
        self.heard, self.requests, self.release = [], [], threading.Event()
        self.header, self.gate = header, lambda request: None
        self._server, self._transport, self._options = server, transport, options
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"

    def __enter__(self):
        server = self._server or tracker.build(self.heard, self.release)
        is_sse = self._transport == "sse"
        self._app = server.sse_app(sse_path="/mcp") if is_sse else server.streamable_http_app(**self._options)
        config = uvicorn.Config(
            self._serve, interface="asgi3", log_config=None, lifespan="on", timeout_graceful_shutdown=0
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([self._socket.dup()],), daemon=True)
        self._thread.start()
        until(lambda: self._uvicorn.started)
        return self

    def __exit__(self, *error):
        self.stop()
        self._socket.close()

    def stop(self):
        """The port stays ours, and refuses connections."""
        if self._thread.is_alive():
            self._uvicorn.should_exit = True
            self._thread.join(30)
            self._socket.shutdown(socket.SHUT_RDWR)

    async def _serve(self, scope, receive, send):
        answer = None
        if scope["type"] == "http":
            self.requests.append(request := Request(scope))
            answer = self.gate(request)
            if not answer and self.header and request.headers.get(self.header[0]) != self.header[1]:
                answer = PlainTextResponse(f"Not {dict(request.headers)}", 401)
        await (answer or self._app)(scope, receive, send)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
