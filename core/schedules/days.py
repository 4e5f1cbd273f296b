"""Which dates a schedule falls on."""

import calendar
from collections.abc import Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Weekday = Annotated[int, Field(ge=0, le=6)]  # Monday is 0.
Month = Annotated[int, Field(ge=1, le=12)]
Unit = Literal["day", "week", "month", "quarter", "year"]

WEEK = (0, 1, 2, 3, 4, 5, 6)
WORKDAYS = (0, 1, 2, 3, 4)
WEEKEND = (5, 6)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
LAST_DATE = date(2999, 12, 31)
# The rarest day that comes round, a 29 February on a given weekday, does so within 40 years.
LONGEST_WAIT = timedelta(days=41 * 366)


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Nth(Value):
    """The nth day that is one of `among`. The last is -1."""

    n: int = Field(ge=-366, le=366)
    among: tuple[Weekday, ...] = WEEK


class Days(Value):
    """A date belongs if it meets every condition that is set."""

    weekdays: tuple[Weekday, ...] = ()
    nth: tuple[Nth, ...] = ()
    within: Literal["month", "quarter", "year"] = "month"  # What `nth` counts in.
    months: tuple[Month, ...] = ()
    season: tuple[tuple[Month, int], tuple[Month, int]] | None = None  # Month and day, first and last.
    dates: tuple[date, date] | None = None
    every: int = Field(default=1, ge=1)
    unit: Unit = "day"
    anchor: date | None = None  # A date in a unit that counts. A week starts on its weekday.

    @model_validator(mode="after")
    def _anchored(self) -> Self:
        if self.every > 1 and not self.anchor:
            raise ValueError("An interval needs an anchor.")
        return self

    def has(self, day: date) -> bool:
        return (
            (not self.weekdays or day.weekday() in self.weekdays)
            and (not self.months or day.month in self.months)
            and (not self.dates or self.dates[0] <= day <= self.dates[1])
            and self._in_season(day)
            and self._in_turn(day)
            and (not self.nth or day in self._counted(day))
        )

    def since(self, day: date, last: date) -> Iterator[date]:
        """Those from `day` to `last`, or until it is plain that no more will come."""
        if self.dates:
            day, last = max(day, self.dates[0]), min(last, self.dates[1])
        seen = day
        while day <= last and day - seen < LONGEST_WAIT:
            if self.months and day.month not in self.months:
                day = day.replace(day=calendar.monthrange(day.year, day.month)[1])
            elif self.has(day):
                yield (seen := day)
            day += timedelta(days=1)

    def _in_season(self, day: date) -> bool:
        if not self.season:
            return True
        (first, last), today = self.season, (day.month, day.day)
        return first <= today <= last if first <= last else today >= first or today <= last

    def _in_turn(self, day: date) -> bool:
        if not self.anchor:
            return True
        if months := MONTHS_IN.get(self.unit):
            passed = _month_number(day) // months - _month_number(self.anchor) // months
        else:
            passed = (day - self.anchor).days // (7 if self.unit == "week" else 1)
        return passed % self.every == 0

    def _counted(self, day: date) -> set[date]:
        months = MONTHS_IN[self.within]
        return _counted(self.nth, day.year, (day.month - 1) // months * months + 1, months)


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


@lru_cache(maxsize=64)
def _counted(nth: tuple[Nth, ...], year: int, first_month: int, months: int) -> set[date]:
    span = [
        date(year, month, day + 1)
        for month in range(first_month, first_month + months)
        for day in range(calendar.monthrange(year, month)[1])
    ]
    kinds = {among: [day for day in span if day.weekday() in among] for among in {one.among for one in nth}}
    return {kinds[one.among][one.n - (one.n > 0)] for one in nth if 0 < abs(one.n) <= len(kinds[one.among])}
