from typing import Any

import django_filters
from django.db.models import Prefetch, QuerySet
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller
from core.api.shapes import AgentRunShape, MessageFilter, MessageShape, NewMessage, Notes, RunShape
from core.board.access import messages_in
from core.board.actions import post_as_person
from core.runs import actions, specialists
from core.runs.access import agent_runs_of, runs_of
from core.runs.models import AgentRun, Run

ORDERS = (
    ("id", "id"),
    ("created_at", "created_at"),
    ("started_at", "started_at"),
    ("finished_at", "completed_at"),
)


class WorkFilter(django_filters.FilterSet):
    ordering = django_filters.OrderingFilter(fields=ORDERS)


# Ids are plain numbers here: a choice among rows would tell a caller which of others' ids exist.
class RunFilter(WorkFilter):
    briefing = django_filters.NumberFilter("briefing_id")
    status = django_filters.MultipleChoiceFilter(choices=Run.Status.choices, distinct=False)


class AgentRunFilter(WorkFilter):
    run = django_filters.NumberFilter("run_id")
    status = django_filters.MultipleChoiceFilter(choices=AgentRun.Status.choices, distinct=False)
    agent_name = django_filters.CharFilter()
    handle = django_filters.CharFilter()


def _checked(shape: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    given = shape(data=data)
    given.is_valid(raise_exception=True)
    return given.validated_data


class Runs(viewsets.ReadOnlyModelViewSet[Run]):
    serializer_class = RunShape
    filterset_class = RunFilter
    search_fields = ["title"]
    ordering_fields: list[str] = []

    def get_queryset(self) -> QuerySet[Run]:
        runs = runs_of(caller(self.request))
        if self.action in ("list", "retrieve"):
            return runs.prefetch_related(Prefetch("agent_runs", AgentRun.objects.defer("definition")))
        return runs.only("id")

    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        return Response(RunShape(actions.cancel(self.get_object().pk)).data)

    @action(detail=True, methods=["post"], url_path="continue", url_name="continue")
    def resume(self, request: Request, pk: str) -> Response:
        return Response(RunShape(actions.resume(self.get_object().pk)).data)

    @action(detail=True, methods=["patch", "post"])
    def notes(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        return Response(RunShape(actions.set_notes(run.pk, _checked(Notes, request.data)["user_notes"])).data)

    @action(detail=True, methods=["get", "post"])
    def messages(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        if request.method == "POST":
            message = post_as_person(run.pk, caller(request), **_checked(NewMessage, request.data))
            return Response(MessageShape(message).data, status=201)
        after = _checked(MessageFilter, request.query_params)["after"]
        board: Any = messages_in(run.pk).filter(number__gt=after)
        return self.get_paginated_response(MessageShape(self.paginate_queryset(board), many=True).data)


class AgentRuns(viewsets.ReadOnlyModelViewSet[AgentRun]):
    serializer_class = AgentRunShape
    filterset_class = AgentRunFilter
    ordering_fields: list[str] = []

    def get_queryset(self) -> QuerySet[AgentRun]:
        return agent_runs_of(caller(self.request))

    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        return Response(AgentRunShape(specialists.stop(self.get_object())).data)


ROUTES = [("runs", Runs, "run"), ("agent-runs", AgentRuns, "agent-run")]
