"""The week ahead, day by day, in the current time zone."""

from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone

from core.briefings.models import Briefing
from core.schedules.models import Schedule
from core.schedules.plan import between
from core.schedules.rule import Rule

DAYS = 7
# A briefing with more times than this in a day has one entry for them all.
LISTED = 3
# A day's entries past these are folded away.
SHOWN = 6
SECOND = timedelta(seconds=1)


class Entry(NamedTuple):
    first: datetime
    last: datetime
    times: int
    briefing: Briefing
    is_check: bool = False


class Day(NamedTuple):
    date: date
    entries: list[Entry]

    @property
    def shown(self) -> list[Entry]:
        return self.entries[:SHOWN]

    @property
    def folded(self) -> list[Entry]:
        return self.entries[SHOWN:]


def ahead(schedules: Sequence[Schedule], now: datetime, watched: Collection[int] = ()) -> list[Day]:
    """Single runs come first in a day, then those that repeat, then the checks of `watched` briefings."""
    days = [Day(timezone.localdate(now) + timedelta(days=number), []) for number in range(DAYS)]
    live = [(each.briefing, each.rule, each.next_at) for each in schedules if each.next_at]
    for day in days:
        start, end = _midnight(day.date), _midnight(day.date + timedelta(days=1))
        for briefing, rule, next_at in live:
            if next_at < end:
                spans = _spans(rule, max(start, next_at, now.replace(second=0, microsecond=0)), end)
                day.entries.extend(Entry(*span, briefing, briefing.pk in watched) for span in spans)
        day.entries.sort(key=lambda entry: (entry.is_check, entry.times > 1, entry.first))
    return days


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time())).astimezone(UTC)


# The page is drawn again on every change to a run, and a schedule may have 10,000 times in a week.
@lru_cache(maxsize=512)
def _spans(rule: Rule, start: datetime, end: datetime) -> tuple[tuple[datetime, datetime, int], ...]:
    times = between(rule, start - SECOND, end - SECOND)
    if len(times) > LISTED:
        return ((times[0], times[-1], len(times)),)
    return tuple((each, each, 1) for each in times)
