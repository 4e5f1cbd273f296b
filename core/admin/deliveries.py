from typing import Any

PAGES: dict[Any, Any] = {}
