"""Takes a server's credential out of whatever the server sends back."""

import base64
import html
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

HIDDEN = "[credential]"
SECRET_NAME = re.compile("auth|key|token|secret|pass|cookie|credential|sig", re.IGNORECASE)
# Anything shorter may be part of an ordinary word, so it is hidden only where it stands alone.
DISTINCT = 8


class Hider:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        # Among several headers, some are mere options, such as `X-Readonly: true`.
        secrets = {
            re.sub(r"^[A-Za-z]+ +", "", value)
            for name, value in headers.items()
            if len(headers) == 1 or SECRET_NAME.search(name) or len(value) >= 2 * DISTINCT
        }
        secrets |= {value for name, value in parse_qsl(urlsplit(url).query) if SECRET_NAME.search(name)}
        forms = sorted({form for each in secrets if each for form in _forms(each)}, key=len, reverse=True)
        pattern = "|".join(
            re.escape(form) if len(form) >= DISTINCT else rf"(?<!\w){re.escape(form)}(?!\w)" for form in forms
        )
        self._text = re.compile(pattern or "(?!)")
        self._bytes = re.compile(self._text.pattern.encode())

    def hide(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text.sub(HIDDEN, value)
        if isinstance(value, dict):
            return {self.hide(key): self.hide(self._in_file(key, item)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        return HIDDEN if type(value) is int and self._text.fullmatch(str(value)) else value

    def _in_file(self, key: str, value: Any) -> Any:
        if key in ("blob", "data") and isinstance(value, str):
            with suppress(ValueError):
                content, found = self._bytes.subn(HIDDEN.encode(), base64.b64decode(value))
                return base64.b64encode(content).decode() if found else value
        return value


def _forms(secret: str) -> set[str]:
    """As it may be quoted in JSON, an address, a page or Base64."""
    in_json = json.dumps(secret)[1:-1]
    forms = {secret, in_json, in_json.replace("/", r"\/"), html.escape(secret)}
    forms |= {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    if len(secret) >= DISTINCT:
        # Base64 reads differently after each of three offsets. The ends depend on the neighbours.
        for offset, start in enumerate((0, 2, 3)):
            raw = bytes(offset) + secret.encode()
            forms.add(base64.b64encode(raw).decode()[start : len(raw) * 4 // 3])
    return forms
