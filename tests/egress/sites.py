"""Web servers for the tests to fetch from."""

import json
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.asked = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(self.asked)
        with suppress(OSError):
            self.server.pages.get(urlsplit(self.path).path, self.server.otherwise)(self)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def answer(body=b"", status=200, **headers):
    """A page. A `body` that is not bytes is sent as JSON."""
    if not isinstance(body, bytes):
        body, headers = json.dumps(body).encode(), {"Content_Type": "application/json", **headers}

    def send(handler):
        handler.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return send


def redirect(to, **headers):
    return answer(status=302, Location=to.encode().decode("latin-1"), **headers)


class Site(ThreadingHTTPServer):
    """`pages` has a function for each path, which is given the handler."""

    request_queue_size = 128

    def __init__(self, address="127.0.0.1", certificate=None, port=0, handler=Handler):
        super().__init__((address, port), handler)
        self.pages, self.requests, self.connections = {}, [], 0
        self.otherwise = answer(status=404)
        self.port = self.server_address[1]
        self.url = f"{'https' if certificate else 'http'}://localhost:{self.port}"
        self.tls = None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))

    def finish_request(self, request, address):
        self.connections += 1
        with (
            suppress(OSError),
            self.tls.wrap_socket(request, server_side=True) if self.tls else request as line,
        ):
            super().finish_request(line, address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def certificate_for(folder, *names):
    """A certificate that vouches for itself. Its key is beside it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string("CN=A test")
    made = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, names)), critical=False)
        .sign(key, hashes.SHA256())
    )
    path, pem = folder / "site.pem", serialization.Encoding.PEM
    path.write_bytes(made.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(private)
    return path
