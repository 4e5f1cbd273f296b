"""Reading a schedule back before it is saved. A view's docstring is its description in the schema."""

from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone as clock
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.base import caller, checked
from core.schedules.language import zones
from core.schedules.understanding import preview

MAX_COUNT = 1000
YEARS = range(1971, 2900)


class AsWritten(serializers.DateTimeField):
    """A time with no offset is in the schedule's zone, which the field does not know."""

    def enforce_timezone(self, value: datetime) -> datetime:
        return value


class ScheduleText(serializers.Serializer[Any]):
    text = serializers.CharField(help_text="Such as `every weekday at 9am`, or a cron expression.")
    timezone = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Unless the text names one. Default: your profile's.",
    )
    after = AsWritten(
        required=False, allow_null=True, help_text="Read it as if it were this time. Default: now."
    )
    count = serializers.IntegerField(default=5, min_value=1, max_value=MAX_COUNT)

    def validate_after(self, after: datetime | None) -> datetime | None:
        if after and after.year not in YEARS:
            raise serializers.ValidationError(f"Give a time in the years {YEARS[0]} to {YEARS[-1]}.")
        return after


class ScheduleReadBack(serializers.Serializer[Any]):
    description = serializers.CharField(help_text="The schedule in plain words.")
    next = serializers.ListField(child=AsWritten(), help_text="Fewer than `count` if it ends.")
    timezone = serializers.CharField(help_text="The zone that it runs in.")
    by_model = serializers.CharField(help_text="The model that read it. Empty if none was needed.")


class SchedulePreview(viewsets.ViewSet):
    @extend_schema(request=ScheduleText, responses={200: ScheduleReadBack})
    def create(self, request: Request) -> Response:
        """Reads a schedule back, with its next times. What a model reads must be previewed to be saved."""
        user, given = caller(request), checked(ScheduleText, request.data)
        zone = zones.known(given.get("timezone") or user.time_zone or "UTC")
        after = given.get("after") or clock.now()
        after = after.replace(tzinfo=after.tzinfo or ZoneInfo(zone))
        understood = preview(user, given["text"], zone, after)
        answer = {
            "description": understood.rule.describe(),
            "next": list(islice(understood.rule.after(after), given["count"])),
            "timezone": understood.rule.zone,
            "by_model": understood.by_model,
        }
        return Response(ScheduleReadBack(answer).data)


ROUTES = [("schedules/preview", SchedulePreview, "schedule-preview")]
