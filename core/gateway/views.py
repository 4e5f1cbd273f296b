"""A sandbox's only door. Every route takes an attempt's token, and is safe to call twice."""

import json
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import message_to_dict
from pydantic import ValidationError

from agent_tools import grants, message_board
from agent_tools.shapes import Entries, Place, Question, Report, ToolUse
from core.board import tools as board_tools
from core.gateway import jobs, screening
from core.lib import db, events
from core.lib.errors import Refused
from core.lib.fields import storable
from core.llm.calls import Call
from core.runs import attempts, inbox, journal
from core.runs.models import AgentRun, Attempt
from core.runs.state import Ended

Answer = dict[str, Any]
HOLD_SECONDS = 25
LOOK_AGAIN_SECONDS = 1


def route(view: Callable[[Attempt, Any], Answer]) -> Callable[[HttpRequest], HttpResponse]:
    @require_POST
    @wraps(view)
    def serve(request: HttpRequest) -> HttpResponse:
        try:
            with db.borrowed():
                attempt = attempts.authenticate(
                    request.headers.get("Authorization", "").removeprefix("Bearer ")
                )
                return JsonResponse(view(attempt, json.loads(request.body)))
        except Ended:
            return HttpResponse("This attempt has ended.", status=401)
        except (Refused, ValidationError, json.JSONDecodeError) as refusal:
            return HttpResponse(storable(str(refusal)), status=422)
        except db.DATABASE_AWAY:
            return HttpResponse("Postgres is away.", status=503)

    return serve


def _specialist(attempt: Attempt) -> AgentRun:
    if attempt.agent_run is None:
        raise Refused("This sandbox has no job yet.")
    return attempt.agent_run


def _hold(look: Callable[[], Answer], *topics: str) -> Answer:
    """Keep the call open until there is something to say, holding no database connection meanwhile."""
    deadline = time.monotonic() + HOLD_SECONDS
    with events.listening(*topics) as changed:
        while not (answer := look()) and time.monotonic() < deadline:
            db.release()
            changed.wait(LOOK_AGAIN_SECONDS)
            changed.clear()
    return answer


def _job(attempt: Attempt) -> Answer:
    return {"job": jobs.job(attempt.agent_run).model_dump()} if attempt.agent_run else {}


@route
def hello(attempt: Attempt, body: Any) -> Answer:
    if attempt.agent_run is None and (likely := jobs.likely_setup(attempt)):
        return {"likely": likely.model_dump()}
    return _job(attempt)


@route
def job(attempt: Attempt, body: Any) -> Answer:
    return _hold(lambda: _job(attempts.current(attempt)), events.attempt_topic(attempt.id))


@route
def next_notices(attempt: Attempt, body: Any) -> Answer:
    after = Place.model_validate(body).after

    def look() -> Answer:
        with attempts.live(attempt) as (run, current):
            handover = inbox.for_specialist(run, _specialist(current), after)
        return handover.model_dump() if handover else {}

    mine = events.agent_topic(attempt.run_id, _specialist(attempt).handle)
    return _hold(look, mine, events.attempt_topic(attempt.id))


@route
def model(attempt: Attempt, body: Any) -> Answer:
    specialist, question = _specialist(attempt), Question.model_validate(body)
    tools = screening.tools(question.tools, specialist.definition["tools"])
    call = Call(attempt.run_id, specialist.handle, specialist.model, question.key)
    try:
        return {"reply": message_to_dict(call.answer(screening.messages(question.messages), tools))}
    except ContextOverflowError as overflow:
        return {"overflow": str(overflow)}


@route
def record(attempt: Attempt, body: Any) -> Answer:
    entries = Entries.model_validate(body).entries
    with attempts.live(attempt) as (run, _):
        journal.append(run, _specialist(attempt).handle, entries)
    return {}


@route
def tool(attempt: Attempt, body: Any) -> Answer:
    specialist, call = _specialist(attempt), ToolUse.model_validate(storable(body))
    if call.name not in grants.tool_names(specialist.definition["tools"]) & set(message_board.SCHEMAS):
        raise Refused(f"This agent is not granted the tool {call.name!r}.")
    with attempts.live(attempt) as (run, _):
        return {"text": board_tools.use(run, specialist.handle, call)}


@route
def report(attempt: Attempt, body: Any) -> Answer:
    attempts.accept(attempt, Report.model_validate(storable(body)))
    return {}


def alive(request: HttpRequest) -> HttpResponse:
    return HttpResponse()
