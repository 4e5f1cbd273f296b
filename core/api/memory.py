from typing import Any

import django_filters
from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller, checked, described
from core.api.briefings import Conflict
from core.memory import actions, search
from core.memory.access import memories_of
from core.memory.models import Memory, Scope

FIXED = "A memory cannot be moved. Add a new one there, and delete this."


class MemoryScope(serializers.Serializer[Any]):
    agent = serializers.CharField()
    briefing = serializers.IntegerField(
        source="briefing_id",
        required=False,
        allow_null=True,
        help_text="A briefing's id. Null: the agent's conversations and trials.",
    )


class MemoryShape(MemoryScope):
    id = serializers.IntegerField(read_only=True)
    key = serializers.CharField()
    text = serializers.CharField()
    expires_at = serializers.DateTimeField(required=False, allow_null=True, help_text="Null: never.")
    run = serializers.IntegerField(
        source="run_id", read_only=True, allow_null=True, help_text="The run that wrote it. Null: you did."
    )
    version = serializers.IntegerField(
        required=False, help_text="Send back the one you read, and a change made since is refused with 409."
    )
    created_at = serializers.DateTimeField(read_only=True)
    updated_at = serializers.DateTimeField(read_only=True)

    def create(self, validated_data: dict[str, Any]) -> Memory:
        given = validated_data
        scope = Scope(caller(self.context["request"]).pk, given["agent"], given.get("briefing_id"))
        return actions.add(scope, given["key"], given["text"], given.get("expires_at"))

    def update(self, instance: Memory, validated_data: dict[str, Any]) -> Memory:
        for field, name in (("agent", "agent"), ("briefing", "briefing_id")):
            if validated_data.get(name, held := getattr(instance, name)) != held:
                raise serializers.ValidationError({field: [FIXED]})
        try:
            return actions.change(instance, validated_data, validated_data.get("version"))
        except actions.Stale as stale:
            raise Conflict(str(stale)) from stale


class Forgotten(serializers.Serializer[Any]):
    deleted = serializers.IntegerField()


class MemoryFilter(django_filters.FilterSet):
    agent = django_filters.CharFilter()
    key = django_filters.CharFilter(lookup_expr="iexact")
    briefing = django_filters.NumberFilter("briefing_id", help_text="A briefing's id.")
    has_briefing = django_filters.BooleanFilter("briefing_id", "isnull", exclude=True)
    run = django_filters.NumberFilter("run_id", help_text="The id of the run that wrote it.")


@described(
    create="Give an agent something to remember.",
    retrieve="One memory.",
    update="Replace a memory's key and text, and its expiry if you send one.",
    partial_update="Change only the fields that you send.",
    destroy="Delete a memory.",
)
class Memories(viewsets.ModelViewSet[Any]):
    serializer_class = MemoryShape
    filter_backends = [DjangoFilterBackend]
    filterset_class = MemoryFilter
    queryset = Memory.objects.none()

    def get_queryset(self) -> QuerySet[Memory]:
        return memories_of(caller(self.request))

    @extend_schema(parameters=[OpenApiParameter("search", description="Words, found as `recall` does.")])
    def list(self, request: Request) -> Response:
        """What your agents remember: the last written first, or with `search` the best match."""
        if not (query := request.query_params.get("search", "").strip()):
            return super().list(request)
        memories = self.filter_queryset(self.get_queryset())
        ids: Any = self.paginate_queryset(search.ranked(memories, query))
        return self.get_paginated_response(MemoryShape(search.in_order(memories, ids), many=True).data)

    def perform_destroy(self, instance: Memory) -> None:
        actions.forget(instance)

    @extend_schema(request=MemoryScope, responses=Forgotten)
    @action(detail=False, methods=["post"])
    def clear(self, request: Request) -> Response:
        """Delete all that an agent remembers for one briefing, or for its conversations and trials."""
        scope = Scope(caller(request).pk, **checked(MemoryScope, request.data))
        return Response({"deleted": actions.forget_all(scope)})


ROUTES = [("memories", Memories, "memory")]
