from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller
from core.api.shapes import RunShape
from core.briefings import actions
from core.briefings.access import briefings_of
from core.briefings.models import Briefing
from core.runs.actions import launch


class BriefingShape(serializers.ModelSerializer[Briefing]):
    content = serializers.CharField(allow_blank=True, trim_whitespace=False)
    # With no default of its own, a form that leaves it out would mean false.
    is_active = serializers.BooleanField(default=True)

    class Meta:
        model = Briefing
        fields = [
            *("id", "owner", "title", "content", "coordinator_model", "is_active", "schedule_text"),
            *("created_at", "updated_at"),
        ]
        read_only_fields = ["owner"]

    def create(self, validated_data: dict[str, Any]) -> Briefing:
        return actions.save(Briefing(owner=caller(self.context["request"]), **validated_data))

    def update(self, instance: Briefing, validated_data: dict[str, Any]) -> Briefing:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        return actions.save(instance)


class Briefings(viewsets.ModelViewSet[Briefing]):
    serializer_class = BriefingShape
    filterset_fields = ["is_active"]
    search_fields = ["title", "content"]
    ordering_fields = ["id", "title", "created_at", "updated_at"]

    def get_queryset(self) -> QuerySet[Briefing]:
        return briefings_of(caller(self.request))

    def perform_destroy(self, instance: Briefing) -> None:
        actions.delete(instance)

    @action(detail=True, methods=["post"])
    def launch(self, request: Request, pk: str) -> Response:
        run = launch(self.get_object())
        return Response(RunShape(run).data, status=201, headers={"Location": f"/api/runs/{run.pk}/"})


ROUTES = [("briefings", Briefings, "briefing")]
