"""Search and costs. A view's docstring is its description in the schema."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from core.accounts.access import time_zones
from core.api.base import caller, checked
from core.costs.access import costs
from core.costs.actions import close_days
from core.costs.models import By
from core.costs.periods import USUAL_DAYS, Period
from core.lib.errors import Refused
from core.search.access import NO_BOUND, search
from core.search.models import Kind
from core.search.terms import MAX_QUERY, terms_of


class SearchQuery(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=MAX_QUERY, help_text="Words that must all be there.")
    kind = serializers.ChoiceField(Kind.values, required=False)
    limit = serializers.IntegerField(default=20, min_value=1, max_value=200, help_text="For each kind.")
    before = serializers.IntegerField(
        required=False, min_value=1, max_value=NO_BOUND, help_text="With `kind`: the last `next_before`."
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if "before" in given and "kind" not in given:
            raise exceptions.ValidationError({"before": "Give `kind` too, since each kind has its own ids."})
        return given


class Hit(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    title = serializers.CharField(help_text="Of the briefing or the run.")
    excerpt = serializers.CharField()
    at = serializers.DateTimeField()
    run = serializers.IntegerField(allow_null=True)
    handle = serializers.CharField(help_text="The specialist, or a message's sender.")
    number = serializers.IntegerField(allow_null=True, help_text="A message's place on its board.")


class Found(serializers.Serializer[Any]):
    kind = serializers.CharField()
    hits = Hit(many=True)
    next_before = serializers.IntegerField(allow_null=True, help_text="Null if there are no more.")


class CostQuery(serializers.Serializer[Any]):
    by = serializers.ChoiceField(By.values, default=By.DAY.value)
    since = serializers.DateField(required=False, help_text=f"Default: so as to make {USUAL_DAYS} days.")
    until = serializers.DateField(required=False, help_text="The last day that counts. Default: today.")


class CostLine(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="The day, briefing, agent or model.")
    briefing = serializers.IntegerField(allow_null=True)
    model_calls = serializers.IntegerField(source="usage.calls")
    input_tokens = serializers.IntegerField(source="usage.input_tokens")
    output_tokens = serializers.IntegerField(source="usage.output_tokens")
    cached_tokens = serializers.IntegerField(source="usage.cached_tokens")
    unpriced_calls = serializers.IntegerField(source="usage.unpriced_calls")
    known_cost = serializers.FloatField(source="usage.known_cost", help_text="Of the calls with a price.")
    cost = serializers.FloatField(
        source="usage.cost", allow_null=True, help_text="In dollars. Null: unknown."
    )


class Search(viewsets.ViewSet):
    @extend_schema(parameters=[SearchQuery], responses=Found(many=True))
    def list(self, request: Request) -> Response:
        """Your briefings, runs, specialists' reports and messages that hold all the words, newest first."""
        given = checked(SearchQuery, request.query_params)
        terms, kinds = terms_of(given["q"]), [kind for kind in Kind if given.get("kind", kind) == kind]
        found = [search(caller(request), terms, kind, given["limit"], given.get("before")) for kind in kinds]
        return Response(Found(found, many=True).data)


class Costs(viewsets.ViewSet):
    @extend_schema(parameters=[CostQuery], responses=CostLine(many=True))
    def list(self, request: Request) -> Response:
        """What your runs have cost. Days are those of your profile's time zone."""
        user, period = caller(request), Period(checked(CostQuery, request.query_params))
        if not period.is_valid():
            raise Refused(period.non_field_errors()[0])
        since, until, by = (period.cleaned_data[name] for name in ("since", "until", "by"))
        close_days(user)
        return Response(CostLine(costs(user, since, until, by)[by], many=True).data)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        # The middleware knows no token's user. It leaves the zone again when the request ends.
        if (zone := caller(request).time_zone) in time_zones():
            timezone.activate(zone)


ROUTES = [("search", Search, "search"), ("costs", Costs, "cost")]
