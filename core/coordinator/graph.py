"""The coordinator's graph. It never ends: with nothing to do, or the run over, it parks."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from deepagents import FilesystemMiddleware
from deepagents.backends import StateBackend
from langchain.agents.middleware import ModelRequest, ModelResponse
from langgraph.types import interrupt

from agent_tools import loop
from agent_tools.link import LINK, AgentFailure, platform_tool
from core.coordinator import tools
from core.coordinator.checkpoints import Checkpoints
from core.coordinator.desk import Desk, final_answer
from core.lib.errors import Refused
from core.runs.actions import FOLLOW_UP
from core.runs.state import Ended


class CoordinatorTurns(loop.Turns):
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        # Here and not in a tool, which would race the dispatches beside it.
        # The graph is resumed with no value, so this runs again from the top.
        handover = cast(Desk, LINK.get()).next_turn(state["messages"])
        if handover is None:
            return interrupt("parked")
        # A follow-up says itself what answer it wants.
        answered = bool(final_answer(state["messages"])) and not handover.text.startswith(FOLLOW_UP)
        return self.go_on(state["messages"], handover, answered=answered)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Any]) -> Any:
        if not request.state.get(loop.SUMMARY):
            # The only file it could read is the history behind a summary.
            offered = [tool for tool in request.tools if getattr(tool, "name", "") != "read_file"]
            request = request.override(tools=offered)
        try:
            return super().wrap_model_call(request, handler)
        except (Refused, AgentFailure) as failure:
            cast(Desk, LINK.get()).fail(str(failure))
        except Ended:
            pass
        # With no reply it goes back and parks, so that a continued run first hears what is new.
        return ModelResponse(result=[])


def graph_for(profile: dict[str, Any], extras: tuple[tools.Extra, ...] = ()) -> Any:
    return _graph(json.dumps(profile, sort_keys=True), extras)


@lru_cache(maxsize=16)
def _graph(profile: str, extras: tuple[tools.Extra, ...]) -> Any:
    schemas = tools.SCHEMAS | {extra.name: extra.schema for extra in extras}
    backend = StateBackend()
    files = FilesystemMiddleware(
        backend=backend,
        tools=["read_file"],
        custom_tool_descriptions={"read_file": "Read lines of the saved history."},
        tool_token_limit_before_evict=None,
        human_message_token_limit_before_evict=None,
    )
    return loop.build(
        json.loads(profile),
        [platform_tool(name, schema) for name, schema in schemas.items()],
        backend,
        [files, CoordinatorTurns(guard_repeats=True)],
        checkpointer=Checkpoints(),
    )
