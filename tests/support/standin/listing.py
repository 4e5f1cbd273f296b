"""Each provider's list of models."""

from tests.support.standin import anthropic, chat, gemini
from tests.support.standin.wire import Rejected


def answer(standin, path, headers):
    """Status, body and headers."""
    if path not in ("/v1/models", "/v1beta/models"):
        return 404, "404 page not found", {}
    wire = gemini if "beta" in path else anthropic if "anthropic-version" in headers else chat
    if standin.needs_key and wire.key(headers) != standin.key:
        return *wire.error(400, Rejected(wire.key(headers), "key"), None), {}
    if wire is gemini:
        return 200, {"models": [{"name": f"models/{name}"} for name in standin.models]}, {}
    if wire is anthropic:
        return (
            200,
            {"data": [{"type": "model", "id": name} for name in standin.models], "has_more": False},
            {},
        )
    return 200, {"object": "list", "data": [{"object": "model", "id": name} for name in standin.models]}, {}
