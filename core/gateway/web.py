from typing import Any

from agent_tools.shapes import ToolUse
from core.runs.models import Attempt

urlpatterns: list[Any] = []


def search(attempt: Attempt, call: ToolUse) -> str:
    raise NotImplementedError
