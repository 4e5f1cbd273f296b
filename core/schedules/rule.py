"""A schedule as it is stored: all that is needed to tell its times, without the text it was read from."""

import heapq
import math
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise, takewhile
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime

from core.schedules import clock
from core.schedules.days import LAST_DATE, LONGEST_WAIT, Days, Value
from core.schedules.language import describing
from core.schedules.times import CronTimes, Times

# `shortest_gap` looks at least this far ahead, and at this many slots.
GAP_SECONDS = 2 * 366 * 86400
GAP_SLOTS = 30
GAP_AROUND = timedelta(days=7)


class Part(Value):
    days: Days = Days()
    times: Times
    skip: tuple[Days, ...] = ()


class Rule(Value):
    """Fires at the times of `parts`, `cron` and `once` together, from `starts` to `ends`, both included."""

    zone: str
    parts: tuple[Part, ...] = ()
    cron: str = ""
    once: tuple[AwareDatetime, ...] = ()
    starts: AwareDatetime | None = None
    ends: AwareDatetime | None = None
    notes: tuple[str, ...] = ()  # What was assumed, to be shown with it.

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The slots later than `moment`, in order, each with the offset that the zone has then."""
        zone = ZoneInfo(self.zone)
        return (clock.shown(second, zone) for second in self._seconds(moment, zone))

    def describe(self) -> str:
        zone = ZoneInfo(self.zone)
        clauses = [describing.part(part.days, part.times, part.skip, zone) for part in self.parts]
        if self.cron:
            clauses.append(describing.cron(self.cron))
        if self.once:
            clauses.append(describing.once(self.once, zone))
        sentence = describing.sentence(clauses, self.starts, self.ends, zone)
        return f"{sentence}. {' '.join(self.notes)}" if self.notes else sentence

    def shortest_gap(self, moment: datetime) -> timedelta | None:
        """Between two slots to come, or None if there are not two.

        A gap that a change of the clock touches counts only if there is no other: daily is 24 hours.
        """
        zone, gaps = ZoneInfo(self.zone), [math.inf, math.inf]
        for since, horizon in self._stretches(moment):
            for count, (one, other) in enumerate(pairwise(self._seconds(since, zone))):
                if other - one < gaps[0]:
                    touched = clock.offset(one - 1, zone) != clock.offset(other, zone)
                    gaps[touched] = min(gaps[touched], other - one)
                if gaps[0] <= 60 or (other > horizon and count > GAP_SLOTS):
                    break
        return next((timedelta(seconds=gap) for gap in gaps if gap < math.inf), None)

    def _stretches(self, moment: datetime) -> Iterator[tuple[datetime, float]]:
        """Where to look for gaps: in the years ahead, and around each part that begins after those."""
        horizon = max(moment.timestamp(), (self.starts or moment).timestamp()) + GAP_SECONDS
        yield moment, horizon
        alone = (self.model_copy(update={"parts": (part,), "once": ()}) for part in self.parts)
        for first in (*self.once, *(next(rule.after(moment), moment) for rule in alone)):
            if first.timestamp() > horizon:
                yield first - GAP_AROUND, (first + GAP_AROUND).timestamp()

    def _seconds(self, moment: datetime, zone: tzinfo) -> Iterator[int]:
        latest = max(moment.timestamp(), self.starts.timestamp() - 1 if self.starts else -math.inf)
        end = self.ends.timestamp() if self.ends else math.inf
        # Yesterday's hours may run past midnight.
        first = datetime.fromtimestamp(latest, zone).date() - timedelta(days=1)
        last = self.ends.astimezone(zone).date() if self.ends else LAST_DATE
        sources: list[Iterable[int]] = [sorted(int(one.timestamp()) for one in self.once)]
        for part in self.parts:
            sources.append(_slots(part.days.since(first, last), part.times, part.skip, zone))
        if self.cron:
            cron = CronTimes(self.cron)
            days = takewhile(lambda day: day <= last, (found.date() for found in cron.days(first)))
            sources.append(_slots(days, cron, (), zone))
        for second in heapq.merge(*sources):
            if second > end:
                return
            if second > latest:
                yield (latest := second)


def _slots(
    days: Iterable[date], times: Times | CronTimes, skip: tuple[Days, ...], zone: tzinfo
) -> Iterator[int]:
    fired = None
    for day in days:
        if not any(skipped.has(day) for skipped in skip) and (seconds := times.on(day, zone)):
            fired = day
            yield from seconds
        elif day - (fired := fired or day) > LONGEST_WAIT:
            return
