"""A mail server and a webhook's receiver, on loopback."""

import base64
import email
import email.policy
import hashlib
import hmac
import json
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.egress.sites import Site, answer


class Conversation(StreamRequestHandler):
    def handle(self):
        server = self.server
        self.say("220 mail.test")
        for line in self.rfile:
            said = line.decode().strip()
            verb = said[:4].upper()
            server.commands.append(said)
            if verb in server.answers:
                self.say(server.answers[verb])
            elif verb == "DATA":
                self.say("354 Go on")
                lines = iter(self.rfile.readline, b".\r\n")
                server.raw.append(b"".join(each.removeprefix(b".") for each in lines))
                self.say("250 Queued")
            else:
                usual = {"EHLO": "250-mail.test\r\n250 AUTH PLAIN", "AUTH": "235 In", "QUIT": "221 Bye"}
                self.say(usual.get(verb, "250 OK"))

    def say(self, line):
        self.wfile.write(f"{line}\r\n".encode())


class MailServer(ThreadingTCPServer):
    """`answers` has a reply to give in place of the usual one, by the command's verb."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.port, self.answers, self.commands, self.raw = self.server_address[1], {}, [], []

    @property
    def mails(self):
        return [email.message_from_bytes(each, policy=email.policy.default) for each in self.raw]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Receiver(Site):
    def __init__(self, **options):
        super().__init__(**options)
        self.otherwise = answer(status=204)

    @property
    def events(self):
        return [json.loads(request.body) for request in self.requests]

    @property
    def types(self):
        return [event["type"] for event in self.events]


def part(mail, kind):
    return mail.get_body([kind]).get_content()


def is_signed(request, secret):
    """As a receiver would check it."""
    signed = b".".join(
        [*(request.headers[f"webhook-{name}"].encode() for name in ("id", "timestamp")), request.body]
    )
    right = hmac.new(base64.b64decode(secret[6:]), signed, hashlib.sha256).digest()
    return f"v1,{base64.b64encode(right).decode()}" in request.headers["webhook-signature"].split(" ")
