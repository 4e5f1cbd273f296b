"""What runs have used. The runs come from `runs.access`, which has settled who may see them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from core.llm.models import ModelCall


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    unpriced_calls: int = 0
    known_cost: Decimal = Decimal(0)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal | None:
        """In dollars. None if the price of any call is unknown."""
        return None if self.unpriced_calls else self.known_cost


def summed(calls: QuerySet[Any], *groups: str) -> Iterator[tuple[list[Any], Usage]]:
    """For each combination of values in `groups`, those values and what its calls used."""
    figures = {
        "calls": Count("*"),
        "read": Sum("input_tokens"),
        "written": Sum("output_tokens"),
        "cached": Sum("cached_tokens"),
        "unpriced": Count("id", filter=Q(cost=None)),
        "known": Sum("cost", default=0),
    }
    for row in calls.order_by().values_list(*groups).annotate(**figures):
        yield list(row[: len(groups)]), Usage(*row[len(groups) :])


def usage_by_handle(run_ids: Iterable[int]) -> dict[int, dict[str, Usage]]:
    """For each run and each of its agents, in one query. Any that made no call has an empty Usage."""
    usage: dict[int, dict[str, Usage]] = defaultdict(lambda: defaultdict(Usage))
    for (run_id, handle), used in summed(ModelCall.objects.filter(run_id__in=run_ids), "run_id", "handle"):
        usage[run_id][handle] = used
    return usage


def total(usages: Iterable[Usage]) -> Usage:
    columns = zip(*(vars(usage).values() for usage in usages), strict=True)
    sums: list[Any] = [sum(column) for column in columns]
    return Usage(*sums)
