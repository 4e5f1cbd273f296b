"""What runs have used. The runs come from `runs.access`, which has settled who may see them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from decimal import Decimal

from django.db.models import Count, Q, Sum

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


def usage_by_handle(run_ids: Iterable[int]) -> dict[int, dict[str, Usage]]:
    """For each run and each of its agents, in one query. Any that made no call has an empty Usage."""
    rows = (
        ModelCall.objects.filter(run_id__in=run_ids)
        .order_by()
        .values("run_id", "handle")
        .annotate(
            calls=Count("id"),
            read=Sum("input_tokens"),
            written=Sum("output_tokens"),
            cached=Sum("cached_tokens"),
            unpriced=Count("id", filter=Q(cost=None)),
            known=Sum("cost", default=0),
        )
    )
    usage: dict[int, dict[str, Usage]] = defaultdict(lambda: defaultdict(Usage))
    for row in rows:
        usage[row["run_id"]][row["handle"]] = Usage(
            row["calls"], row["read"], row["written"], row["cached"], row["unpriced"], row["known"]
        )
    return usage


def total(usages: Iterable[Usage]) -> Usage:
    return Usage(*(sum(column) for column in zip(*map(astuple, usages), strict=True)))
