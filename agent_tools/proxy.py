"""The shell's way to the hosts that its agent may reach: an HTTP proxy whose connections the gateway makes.

It enforces nothing, since the shell could go round it. The gateway does.
"""

import asyncio
import os
import re
import socket
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from http import HTTPStatus

from agent_tools import layout
from agent_tools.gateway import Gateway

PATIENCE = 60  # For a gateway that is starting again.
PAUSE = 0.2
PIECE = 2**16
END_OF_HEAD = b"\r\n\r\n"
CONNECT = re.compile(rb"CONNECT ([!-~\x80-\xff]+) HTTP/1\.[01]")
PLAIN = re.compile(rb"([A-Z-]+) (?i:http)://(?:[^\s/?@]*@)?([^\x00-\x20/?]+)/?(\S*) (HTTP/1\.[01])")
ONE_HOP = (b"connection:", b"keep-alive:", b"proxy-")

_troubles: deque[str] = deque(maxlen=50)


class NoTunnel(Exception):
    """Its arguments are an HTTP status and the cause."""


def start(gateway: Gateway) -> None:
    """Every command that is started from now on finds the proxy in its environment."""
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    own = ",".join(gateway.call("network", {})["own"])
    for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": own}.items():
        os.environ[name] = os.environ[name.upper()] = value

    # Once a client has said all it has to, nothing else keeps its task from being collected.
    serving: set[asyncio.Task[None]] = set()

    def accept(asked: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        serving.add(task := asyncio.create_task(_serve(gateway.token, asked, client)))
        task.add_done_callback(serving.discard)

    async def listen() -> None:
        server = await asyncio.start_server(accept, sock=listener)
        await server.serve_forever()

    threading.Thread(target=asyncio.run, args=[listen()], name="proxy", daemon=True).start()


def troubles() -> list[str]:
    """Why connections failed since this was last asked. Few programs show what a proxy tells them."""
    return list(dict.fromkeys(_troubles.popleft() for _ in range(len(_troubles))))


async def _serve(token: str, asked: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    with closing(client), suppress(OSError, EOFError, asyncio.LimitOverrunError):
        try:
            to, request = read_head(await asked.readuntil(END_OF_HEAD))
            pieces, gateway = await _tunnel(token, to)
        except NoTunnel as refusal:
            status, why = refusal.args
            _troubles.append(why)
            body = f"{why}\n".encode()
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Length: {len(body)}"
            client.write(_last_on_its_connection(head.encode()) + body)
            return
        if request:
            pieces = _with_last_answer(pieces)
        else:
            client.write(b"HTTP/1.1 200 Connected" + END_OF_HEAD)
        sending = asyncio.create_task(_send(request, asked, gateway))
        try:
            async for piece in pieces:
                client.write(piece)
                await client.drain()
        finally:
            sending.cancel()
            gateway.transport.abort()


def read_head(head: bytes) -> tuple[bytes, bytes]:
    """The host and port that a request is for, and what to send there first: nothing, for CONNECT."""
    first, _, rest = head.partition(b"\r\n")
    if asked := CONNECT.fullmatch(first):
        return asked[1], b""
    if not (asked := PLAIN.fullmatch(first)):
        raise NoTunnel(400, "The proxy takes CONNECT, or a request for a whole http:// URL.")
    method, to, path, version = asked.groups()
    request = _last_on_its_connection(b"%s /%s %s\r\n%s" % (method, path, version, rest))
    return to if re.search(rb":\d+\Z", to) else to + b":80", request


def _last_on_its_connection(head: bytes) -> bytes:
    """A client's next request may be for another host, and so must not come down this tunnel."""
    first, *lines = head.rstrip().split(b"\r\n")
    kept = [line for line in lines if not line.lower().startswith(ONE_HOP)]
    return b"\r\n".join([first, *kept, b"Connection: close"]) + END_OF_HEAD


async def _with_last_answer(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    start = b""
    async for piece in pieces:
        start += piece
        while start.startswith(b"1", len("HTTP/1.1 ")) and END_OF_HEAD in start:  # such as 100 Continue
            interim, _, start = start.partition(END_OF_HEAD)
            yield interim + END_OF_HEAD
        if END_OF_HEAD in start or len(start) > PIECE:
            break
    head, ended, body = start.partition(END_OF_HEAD)
    yield _last_on_its_connection(head) + body if ended else start
    async for piece in pieces:
        yield piece


async def _tunnel(token: str, to: bytes) -> tuple[AsyncIterator[bytes], asyncio.StreamWriter]:
    ask = b"POST /tunnel HTTP/1.1\r\nHost: gateway\r\nTransfer-Encoding: chunked\r\n"
    ask += b"Authorization: Bearer %s\r\nTunnel-To: %s\r\n\r\n" % (token.encode(), to)
    for _ in range(int(PATIENCE / PAUSE)):
        with suppress(OSError, EOFError):
            answer, gateway = await asyncio.open_unix_connection(layout.SOCKET)
            gateway.write(ask)
            status = int((await answer.readuntil(END_OF_HEAD)).split()[1])
            if status == 200:
                return _chunks(answer), gateway
            with closing(gateway):
                if status in (403, 502):
                    raise NoTunnel(status, b"".join([piece async for piece in _chunks(answer)]).decode())
                if status != 503:
                    raise NoTunnel(502, f"The gateway answered {status}.")
        await asyncio.sleep(PAUSE)
    raise NoTunnel(503, "The gateway is away.")


async def _chunks(answer: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while size := int(await answer.readuntil(b"\r\n"), 16):
        yield (await answer.readexactly(size + 2))[:-2]


async def _send(piece: bytes, asked: asyncio.StreamReader, gateway: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while piece := piece or await asked.read(PIECE):
            gateway.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            await gateway.drain()
            piece = b""
    gateway.write(b"0" + END_OF_HEAD)
