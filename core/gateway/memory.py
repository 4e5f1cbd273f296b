from agent_tools.shapes import ToolUse
from core.runs.models import AgentRun, Attempt


def use(attempt: Attempt, call: ToolUse) -> str:
    raise NotImplementedError


def reminder(specialist: AgentRun) -> str:
    """What the agent is told of its memory at the start of a job."""
    return ""
