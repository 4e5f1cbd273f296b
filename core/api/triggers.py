"""A briefing's webhook and its watch, each under the briefing's id."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller, checked, described
from core.briefings.access import briefings_of
from core.briefings.models import Briefing
from core.triggers import access, actions, signatures
from core.triggers.models import Hook, HookCall, Watch, WatchCheck


class HookShape(serializers.ModelSerializer[Hook]):
    briefing = serializers.IntegerField(source="briefing_id", read_only=True)
    is_on = serializers.BooleanField(read_only=True)
    url = serializers.SerializerMethodField()
    secret = serializers.SerializerMethodField(help_text="Empty while it is off.")
    example = serializers.SerializerMethodField(help_text="A call to paste into a shell.")
    per_hour = serializers.IntegerField(required=False, help_text="The most runs that it starts in an hour.")

    class Meta:
        model = Hook
        fields = ["briefing", "is_on", "url", "secret", "per_hour", "example"]

    def get_url(self, hook: Hook) -> str:
        return self.context["request"].build_absolute_uri(hook.path)

    def get_secret(self, hook: Hook) -> str:
        return access.secret_of(hook)

    def get_example(self, hook: Hook) -> str:
        secret = access.secret_of(hook)
        return secret and signatures.example(self.get_url(hook), secret)


class HookCallShape(serializers.ModelSerializer[HookCall]):
    outcome = serializers.CharField(help_text="launched, ping or refused.")

    class Meta:
        model = HookCall
        fields = ["id", "created_at", "key", "size", "outcome", "detail", "repeats", "run"]


class WatchShape(serializers.ModelSerializer[Watch]):
    source = serializers.CharField(help_text="url, folder or command.")  # type: ignore[assignment]

    class Meta:
        model = Watch
        fields = ["briefing", "source", "target", "agent", "only", "ignore", "baseline_at"]
        read_only_fields = ["briefing", "baseline_at"]


class WatchCheckShape(serializers.ModelSerializer[WatchCheck]):
    outcome = serializers.CharField(help_text="checking, baseline, unchanged, changed or failed.")

    class Meta:
        model = WatchCheck
        fields = ["id", "created_at", "by_hand", "outcome", "detail", "seen", "changes", "run"]


class OfBriefing(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet[Any]):
    filter_backends = []
    lookup_field, lookup_url_kwarg, lookup_value_regex = "briefing", "pk", r"\d+"

    def briefing(self) -> Briefing:
        return get_object_or_404(briefings_of(caller(self.request)), pk=self.kwargs["pk"])

    def paged(self, rows: Any, shape: type[serializers.ModelSerializer[Any]]) -> Response:
        page = self.paginate_queryset(rows(caller(self.request), self.briefing().pk))
        return self.get_paginated_response(shape(page, many=True).data)


@described(
    list="The webhooks that launch your briefings.", retrieve="The webhook of the briefing with this id."
)
class Hooks(OfBriefing):
    serializer_class = HookShape
    queryset = Hook.objects.none()

    def get_queryset(self) -> QuerySet[Hook]:
        return access.hooks_of(caller(self.request)).order_by("briefing_id")

    def update(self, request: Request, pk: str) -> Response:
        """Turn the briefing's webhook on, or change its limit."""
        hook = actions.set_hook(self.briefing(), **checked(HookShape, request.data))
        return Response(self.get_serializer(hook).data)

    def destroy(self, request: Request, pk: str) -> Response:
        """Turn it off. Turned on again, it has the same address and a new secret."""
        actions.turn_off_hook(self.briefing())
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def rotate(self, request: Request, pk: str) -> Response:
        """Give it a new secret. The old one stops working at once."""
        return Response(self.get_serializer(actions.rotate_secret(self.briefing())).data)

    @extend_schema(responses=HookCallShape(many=True))
    @action(detail=True)
    def calls(self, request: Request, pk: str) -> Response:
        """The calls that had a right signature, the latest first."""
        return self.paged(access.calls_of, HookCallShape)


@described(list="The watches of your briefings.", retrieve="The watch of the briefing with this id.")
class Watches(OfBriefing):
    serializer_class = WatchShape
    queryset = Watch.objects.none()

    def get_queryset(self) -> QuerySet[Watch]:
        return access.watches_of(caller(self.request)).order_by("briefing_id")

    def update(self, request: Request, pk: str) -> Response:
        """Have the briefing's scheduled times launch it only when this has changed."""
        return Response(
            WatchShape(actions.set_watch(self.briefing(), **checked(WatchShape, request.data))).data
        )

    def destroy(self, request: Request, pk: str) -> Response:
        """Remove the watch, so that every scheduled time launches the briefing."""
        actions.remove_watch(self.briefing())
        return Response(status=204)

    @extend_schema(responses=WatchCheckShape(many=True))
    @action(detail=True)
    def checks(self, request: Request, pk: str) -> Response:
        """Its last 20 checks, the latest first."""
        return self.paged(access.checks_of, WatchCheckShape)

    @extend_schema(request=None, responses={202: WatchCheckShape})
    @checks.mapping.post
    def check_now(self, request: Request, pk: str) -> Response:
        """Begin a check that launches nothing. When it has ended, the list has what it saw."""
        return Response(WatchCheckShape(actions.check_now(self.briefing())).data, status=202)


ROUTES = [("hooks", Hooks, "hook"), ("watches", Watches, "watch")]
