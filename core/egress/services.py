"""Calling a service that the operator has set up. Its key goes in a header, and comes back in nothing."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import httpx
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_random

from core.egress import transport
from core.egress.fetching import status_of
from core.lib.errors import Refused

HIDDEN = b"[key]"
# Specialists search side by side, and small plans allow about one request a second.
when_it_has_room = Retrying(
    retry=retry_if_result(lambda answer: answer.status_code == 429),
    wait=wait_random(1, 2.5),
    stop=stop_after_attempt(4),
    retry_error_callback=lambda state: state.outcome and state.outcome.result(),
)


@dataclass(frozen=True)
class Service:
    name: str
    url: str
    url_setting: str
    key: str = field(default="", repr=False)
    key_setting: str = ""
    key_header: str = "Authorization"
    key_prefix: str = ""
    advice: Mapping[int, str] = field(default_factory=dict)

    def get(self, path: str, params: Mapping[str, str | int], also: Collection[int] = ()) -> httpx.Response:
        """Raises `Refused`, unless the status is a success or among `also`."""
        key = self.key.strip()
        if not (key.isascii() and key.isprintable()):
            raise Refused(f"{self.key_setting} has characters that no key has. Copy it again.")
        headers = {self.key_header: self.key_prefix + key} if key else {}
        try:
            with transport.client(trusted=True) as client:
                answer = when_it_has_room(
                    client.get,
                    self.url.strip().rstrip("/") + path,
                    params=params,
                    headers={"Accept": "application/json", **headers},
                    follow_redirects=not key,
                )
        except Refused as refusal:
            refusal.args = (f"{self.name} ({self.url_setting}): {refusal}",)
            raise
        except (httpx.HTTPError, httpx.InvalidURL, ValueError):
            raise Refused(f"{self.name} could not be asked. Check {self.url_setting}.") from None
        if key:
            answer = _without(key.encode(), answer)
        if answer.is_success or answer.status_code in also:
            return answer
        said = " ".join(answer.text[:300].split()) if "json" in answer.headers.get("Content-Type", "") else ""
        parts = (
            f"{self.name} answered {status_of(answer.status_code)}.",
            self.advice.get(answer.status_code),
        )
        raise Refused(" ".join(filter(None, (*parts, said))))


def _without(key: bytes, answer: httpx.Response) -> httpx.Response:
    headers = [(name, value.replace(key, HIDDEN)) for name, value in answer.headers.raw]
    return httpx.Response(answer.status_code, headers=headers, content=answer.content.replace(key, HIDDEN))
