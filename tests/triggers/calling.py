"""A sender of webhooks, and the files that a run was given."""

import base64
import hmac
import time

from django.test import Client

from core.files.runs import run_folder


def standard(secret, body, id="one", age=0):
    now = int(time.time()) - age
    mac = hmac.digest(base64.b64decode(secret[6:]), f"{id}.{now}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(mac).decode()}"
    return {"webhook-id": id, "webhook-timestamp": str(now), "webhook-signature": signature}


def github(secret, body, delivery="one", event="push"):
    signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    return {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": delivery, "X-GitHub-Event": event}


def post(url, body, headers, content_type="application/json"):
    return Client(enforce_csrf_checks=True).generic("POST", url, body, content_type, headers=headers)


def call(hook, body=b"{}", sign=standard, **named):
    return post(hook["url"], body, sign(hook["secret"], body, **named))


def given(run_id, name):
    return (run_folder(run_id) / "shared" / "trigger" / name).read_bytes()
