"""The two ways to sign a call: Standard Webhooks, and GitHub's."""

import base64
import hmac
import re
import secrets
import shlex
from collections.abc import Mapping
from typing import NamedTuple

PREFIX = "whsec_"


class Signed(NamedTuple):
    """What a right signature vouches for besides the body. GitHub's vouches for neither."""

    id: str = ""
    timestamp: int | None = None


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def verify(secret: str, headers: Mapping[str, str], body: bytes) -> Signed | None:
    """The names of `headers` are in lower case, and their values are the bytes sent, as Latin-1."""
    if "webhook-signature" in headers:
        return _standard(secret, headers, body)
    right = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    return Signed() if _same(right, headers.get("x-hub-signature-256", "").strip().lower()) else None


def _standard(secret: str, headers: Mapping[str, str], body: bytes) -> Signed | None:
    id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not (id and re.fullmatch("[0-9]{1,18}", timestamp)):
        return None
    key = base64.b64decode(secret.removeprefix(PREFIX))
    content = f"{id}.{timestamp}.".encode("latin-1", "replace") + body
    right = "v1," + base64.b64encode(hmac.digest(key, content, "sha256")).decode()
    # A sender that is changing its secret signs with both.
    is_right = any(_same(right, given) for given in headers["webhook-signature"].split())
    return Signed(id, int(timestamp)) if is_right else None


def _same(right: str, given: str) -> bool:
    return hmac.compare_digest(right.encode(), given.encode(errors="replace"))


def example(url: str, secret: str) -> str:
    """A call to paste into a shell."""
    return f"""secret={shlex.quote(secret)}
body='{{"hello": "world"}}'
id=$(openssl rand -hex 16) now=$(date +%s)
key=$(printf %s "${{secret#{PREFIX}}}" | openssl base64 -d -A | od -An -vtx1 | tr -d ' \\n')
signature=$(printf %s "$id.$now.$body" |
  openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | openssl base64 -A)
curl -sS {shlex.quote(url)} \\
  -H "webhook-id: $id" -H "webhook-timestamp: $now" -H "webhook-signature: v1,$signature" \\
  -H 'Content-Type: application/json' --data-raw "$body"
"""
