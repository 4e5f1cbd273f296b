"""What all of the gateway's routes share."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from core.lib import db
from core.lib.errors import Refused
from core.lib.fields import storable
from core.runs import attempts
from core.runs.models import AgentRun, Attempt
from core.runs.state import Ended

Answer = dict[str, Any]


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


def specialist_of(attempt: Attempt) -> AgentRun:
    if attempt.agent_run is None:
        raise Refused("This sandbox has no job yet.")
    return attempt.agent_run
