"""A POST that is signed as Standard Webhooks (standardwebhooks.com) describes."""

import base64
import hmac
import json
import secrets
from contextlib import suppress
from datetime import datetime, timedelta

import httpx
from django.utils import timezone
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from core.catalog import model_store
from core.deliveries import news
from core.deliveries.models import Channel, Delivery
from core.deliveries.outbox import LONGEST_PAUSE, Undelivered
from core.egress.errors import Blocked, TooSlow
from core.egress.fetching import read_url, status_of
from core.egress.transport import Transport
from core.lib.errors import Refused

PREFIX = "whsec_"
SECONDS = 20
# For this long a secret that was replaced signs too, so that the receiver can change over with no gap.
OVERLAP = timedelta(hours=24)
MAY_PASS = (408, 409, 425, 429)


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def secrets_of(channel: Channel, now: datetime) -> list[str]:
    """Those that sign now, the newest first."""
    try:
        both = model_store.unseal(channel.sealed_key, "secret", "the webhook", "Settings").split()
    except Refused:
        raise Refused(
            "The signing secret cannot be read, since Readyroom's secret key has changed. Rotate the secret."
        ) from None
    return both if channel.rotated_at and now < channel.rotated_at + OVERLAP else both[:1]


def signature(secret: str, id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()


def read_target(written: str) -> str:
    return str(read_url(written))


def check(channel: Channel) -> None:
    if not channel.target:
        raise Refused("There is no URL to send to. Give one.")


def send(delivery: Delivery) -> None:
    request = _request(delivery, timezone.now())
    try:
        # With no client around the transport, nothing follows a redirect.
        answer = Transport(trusted=False, seconds=SECONDS, wants_body=False).handle_request(request)
    except TooSlow as error:
        raise Undelivered(f"{error.host} did not answer within {SECONDS} s.", may_pass=True) from error
    except Refused as refusal:
        raise Undelivered(str(refusal), may_pass=not isinstance(refusal, Blocked)) from refusal
    if not answer.is_success:
        raise _answered(answer)


def _request(delivery: Delivery, now: datetime) -> httpx.Request:
    payload = {
        "type": delivery.event,
        "timestamp": delivery.created_at.isoformat(),
        "data": news.content(delivery),
    }
    body = json.dumps(payload, separators=(",", ":"), ensure_ascii=False).encode()
    id, timestamp = f"msg_{delivery.uid.hex}", str(int(now.timestamp()))
    signatures = (signature(secret, id, timestamp, body) for secret in secrets_of(delivery.channel, now))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Readyroom",
        "Connection": "close",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(signatures),
    }
    url = httpx.URL(delivery.channel.target)
    request = httpx.Request("POST", url, headers=headers, content=body)
    return next(httpx.BasicAuth(url.username, url.password).auth_flow(request)) if url.userinfo else request


def _answered(answer: httpx.Response) -> Undelivered:
    code, wait = answer.status_code, 0.0
    why = f"The receiver answered {status_of(code)}."
    if answer.is_redirect:
        why += " Redirects are not followed, so give the URL that it leads to."
    elif code == httpx.codes.GONE:
        why += " That asks for no more, so the webhook was turned off."
    with suppress(InvalidHeader, ValueError):
        reader = Retry(retry_after_max=int(LONGEST_PAUSE.total_seconds()))
        wait = reader.parse_retry_after(answer.headers.get("Retry-After", ""))
    return Undelivered(
        why, may_pass=code >= 500 or code in MAY_PASS, wait=wait, is_gone=code == httpx.codes.GONE
    )
