"""When in a day a schedule fires. A time is a count of minutes from midnight."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Annotated

from cronsim import CronSim
from pydantic import AwareDatetime, Field

from core.schedules import clock
from core.schedules.clock import DAY
from core.schedules.days import Value

Minute = Annotated[int, Field(ge=0, lt=DAY)]


class At(Value):
    at: tuple[Minute, ...] = Field(min_length=1)

    def on(self, day: date, zone: tzinfo) -> list[int]:
        return clock.moments(day, sorted(self.at), zone)


class Steps(Value):
    """By the clock, from `first` to `last`, which may be on the next day."""

    step: int = Field(ge=1)
    first: Minute = 0
    last: int = Field(default=DAY - 1, ge=0, lt=2 * DAY)

    @property
    def minutes(self) -> range:
        return range(self.first, self.last + 1, self.step)

    @property
    def all_day(self) -> bool:
        return self.first < self.step and len(self.minutes) * self.step == DAY

    def on(self, day: date, zone: tzinfo) -> list[int]:
        return clock.moments(day, self.minutes, zone, hourly=self.all_day and self.step <= 60)


class Pulse(Value):
    """By the time that has passed since `anchor`, whatever the clock says."""

    pulse: int = Field(ge=1)
    anchor: AwareDatetime

    def on(self, day: date, zone: tzinfo) -> list[int]:
        start, end = (clock.moments(date_, [0], zone)[0] for date_ in (day, day + timedelta(days=1)))
        step = self.pulse * 60
        return list(range(start + (int(self.anchor.timestamp()) - start) % step, end, step))


Times = At | Steps | Pulse


class CronTimes:
    """cronsim finds the days. It would fire `0 */2` twice in a repeated hour, so times are placed here."""

    def __init__(self, expression: str) -> None:
        fields = CronSim(expression, datetime.min)
        self.daily = " ".join(["0", "0", *expression.split()[2:]])
        self.hourly = len(fields.hours) == 24
        self.minutes = sorted(hour * 60 + minute for hour in fields.hours for minute in fields.minutes)

    def days(self, first: date) -> CronSim:
        return CronSim(self.daily, datetime.combine(first, time()) - timedelta(seconds=1))

    def on(self, day: date, zone: tzinfo) -> list[int]:
        return clock.moments(day, self.minutes, zone, hourly=self.hourly)
