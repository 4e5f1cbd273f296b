"""Tests a key or a server by asking for its list of models, which costs nothing and needs no SDK."""

import json
import time
from urllib.parse import urlsplit

import httpx

from core.lib import db
from core.lib.errors import Refused

SECONDS = 10
MAX_BYTES = 20 * 2**20
MAX_MODELS = 500
MAX_ID = 160  # With the server's name, it fits where a run keeps its model.


class KeyRefused(Refused):
    pass


def list_models(provider: str, base_url: str, key: str) -> list[str]:
    """Raises Refused with what to fix. It never quotes the answer, in which a provider may echo the key."""
    path, headers = {
        "openai": ("/models", {"Authorization": f"Bearer {key}"} if key else {}),
        "anthropic": ("/v1/models", {"x-api-key": key, "anthropic-version": "2023-06-01"}),
        "google": ("/v1beta/models", {"x-goog-api-key": key}),
    }[provider]
    host = host_of(base_url)
    db.release()
    try:
        status, body = _get(base_url + path, headers)
    except httpx.TimeoutException:
        raise Refused(f"{host} did not answer within {SECONDS} s. Check the address, or try again.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Refused(_unreachable(host, str(error))) from None
    if status == 401 or (status == 400 and b"API key" in body):
        if not key:
            raise KeyRefused(f"{host} wants a key. Enter one.")
        raise KeyRefused(f"{host} turned the key down. Check that it is whole, not revoked, and made there.")
    if status != 200:
        raise Refused(f"{host} answered {status}. {_advice(status)}")
    try:
        listing = json.loads(body)
        rows, field = ("models", "name") if provider == "google" else ("data", "id")
        # Together AI answers with a bare list, and an Ollama with no model yet with null.
        names = [row[field] for row in (listing if isinstance(listing, list) else listing[rows] or [])]
        usable = [name for name in names if name.isprintable() and 0 < len(name) <= MAX_ID]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Refused(f"{host} answered, but not with a list of models. {_advice(404)}") from None
    return [name for name in dict.fromkeys(usable) if "embed" not in name.lower()][:MAX_MODELS]


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _get(url: str, headers: dict[str, str]) -> tuple[int, bytes]:
    """It follows no redirect, so the key goes nowhere else."""
    body = bytearray()
    deadline = time.monotonic() + SECONDS
    with httpx.stream("GET", url, headers=headers, timeout=SECONDS) as response:
        for piece in response.iter_bytes():
            body += piece
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
            if len(body) > MAX_BYTES:
                raise Refused(f"{host_of(url)} sent more than {MAX_BYTES // 2**20} MB. {_advice(404)}")
    return response.status_code, bytes(body)


def _unreachable(host: str, cause: str) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return f"The certificate of {host} is not trusted. Name its authority's in SSL_CERT_FILE and restart."
    if "SSL" in cause:
        return f"{host} does not speak HTTPS. Try the address with http://."
    return (
        f"{host} cannot be reached from the machine that runs Readyroom. "
        "Check the address, and that the server is running."
    )


def _advice(status: int) -> str:
    if status < 400:
        return "That is a redirect. Enter the address that it leads to, which may start with https://."
    if status == 403:
        return "The key may not list models, or not from here. Check its permissions."
    if status in (402, 429):
        return "The account is out of credit or over its rate limit. Check its billing, or try again."
    if status >= 500:
        return "It is unwell or still loading. Try again in a moment."
    return "Check the address, which often ends in /v1."
