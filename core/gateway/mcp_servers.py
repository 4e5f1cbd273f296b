from typing import Any

urlpatterns: list[Any] = []


def described(names: list[str]) -> list[dict[str, Any]]:
    """What a sandbox is told of the servers that its agent is granted."""
    return []
