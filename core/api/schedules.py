from itertools import islice
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller, described
from core.briefings.access import briefings_of
from core.lib.errors import Refused
from core.schedules import access, actions
from core.schedules.models import Schedule, ScheduleChange, Slot

TIMES = 5


class SlotShape(serializers.ModelSerializer[Slot]):
    run_status = serializers.CharField(source="run.status", read_only=True, allow_null=True)

    class Meta:
        model = Slot
        fields = ["id", "due_at", "outcome", "count", "detail", "run", "run_status"]


class ScheduleChangeShape(serializers.ModelSerializer[ScheduleChange]):
    class Meta:
        model = ScheduleChange
        fields = ["id", "run", "old_text", "new_text", "stands", "created_at"]


class ScheduleShape(serializers.ModelSerializer[Schedule]):
    id = serializers.IntegerField(source="briefing_id", help_text="That of its briefing.")
    title = serializers.CharField(source="briefing.title")
    description = serializers.CharField()
    timezone = serializers.CharField(source="rule.zone")
    state = serializers.CharField(help_text="on, paused, failing (it paused itself), archived or ended.")
    next = serializers.SerializerMethodField()
    slots = SlotShape(source="briefing.recent_slots", many=True, help_text="The latest few.")

    class Meta:
        model = Schedule
        fields = [
            *("id", "briefing", "title", "text", "description", "timezone", "by_model"),
            *("state", "paused_why", "next", "slots"),
        ]

    @extend_schema_field(serializers.ListField(child=serializers.DateTimeField()))
    def get_next(self, schedule: Schedule) -> list[Any]:
        return list(islice(schedule.upcoming(), TIMES))


@described(
    list="Your schedules, the soonest first. Set one with a briefing's schedule_text.",
    retrieve="The schedule of the briefing with this id.",
)
class Schedules(viewsets.ReadOnlyModelViewSet[Any]):
    serializer_class = ScheduleShape
    queryset = Schedule.objects.none()
    filter_backends = []
    lookup_field, lookup_url_kwarg, lookup_value_regex = "briefing", "pk", r"\d+"

    def get_queryset(self) -> QuerySet[Schedule]:
        return access.with_recent(caller(self.request))

    @extend_schema(responses=SlotShape(many=True))
    @action(detail=True)
    def slots(self, request: Request, pk: str) -> Response:
        """What came of each of the briefing's scheduled times, the latest first."""
        return self._page(access.slots_of(caller(request)), SlotShape)

    @extend_schema(responses=ScheduleChangeShape(many=True))
    @action(detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        """The changes that coordinators made to the briefing's schedule, the latest first."""
        return self._page(access.changes_of(caller(request)), ScheduleChangeShape)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: str) -> Response:
        """Undo the coordinator's latest change that still stands."""
        change = self._briefing().schedule_changes.filter(stands=True).first()
        if change is None:
            raise Refused("No change by a coordinator is left to undo.")
        actions.undo(change)
        return Response(status=204)

    def _briefing(self) -> Any:
        """Its records outlive a schedule that was cleared."""
        return get_object_or_404(briefings_of(caller(self.request)), pk=self.kwargs["pk"])

    def _page(self, rows: QuerySet[Any], shape: type[serializers.ModelSerializer[Any]]) -> Response:
        page: Any = self.paginate_queryset(rows.filter(briefing=self._briefing()))
        return self.get_paginated_response(shape(page, many=True).data)


ROUTES = [("schedules", Schedules, "schedule")]
