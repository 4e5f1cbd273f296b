"""What the pieces of a phrase say, each by itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from core.schedules.days import Nth, Unit
from core.schedules.language.words import readable


@dataclass(eq=False)
class Fact:
    words: str = field(default="", kw_only=True)  # For a message.


class DayFact(Fact):
    """Says on which days."""


class TimeFact(Fact):
    """Says when in the day."""


class Every(Fact):
    """It repeats."""


class Once(Fact):
    """It does not."""


class Except(Fact):
    """What follows is left out."""


class Joint(Fact):
    """A comma, a semicolon or "and"."""


@dataclass
class Period(DayFact):
    unit: Unit
    every: int = 1
    of: bool = False  # "of the month", which says what is counted in, and not how often.


@dataclass
class Weekdays(DayFact):
    days: tuple[int, ...]


@dataclass
class Places(DayFact):
    """The 15th, the last Friday."""

    nth: tuple[Nth, ...]


@dataclass
class Months(DayFact):
    months: tuple[int, ...]


@dataclass
class On(DayFact):
    """Days of the calendar, which `dates.span` works out: 5 March, tomorrow, next week."""

    first: str
    last: str = ""


@dataclass
class Clock(TimeFact):
    hour: int
    minute: int = 0  # Below zero for "quarter to".
    half: str = ""  # am or pm.
    exact: bool = False  # Plainly on the 24-hour clock.
    naked: bool = False  # Only a number, with not even "at".

    @property
    def open(self) -> bool:
        return not self.half and not self.exact


@dataclass
class DayPart(TimeFact):
    name: str


@dataclass
class Interval(TimeFact):
    minutes: int


@dataclass
class Window(TimeFact):
    first: Clock
    last: Clock


@dataclass
class Past(TimeFact):
    """Minutes past the hour."""

    minutes: tuple[int, ...]


@dataclass
class Bound(Fact):
    """A start or an end, with a day, a time or both."""

    word: str
    day: str = ""
    clock: Clock | None = None

    @property
    def is_start(self) -> bool:
        return self.word in ("from", "starting", "after")


@dataclass
class Lasting(Fact):
    length: str


@dataclass
class Count(Fact):
    """So many times in each `unit`, or with none, in all."""

    times: int
    unit: str = ""


@dataclass
class Note(Fact):
    text: str


@dataclass
class Setting:
    """When and where a phrase is read, and what had to be assumed in it."""

    now: datetime
    zone: ZoneInfo
    start: datetime | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def today(self) -> date:
        return self.now.astimezone(self.zone).date()


F = TypeVar("F", bound=Fact)


def only(kind: type[F], facts: Iterable[Fact]) -> list[F]:
    return [fact for fact in facts if isinstance(fact, kind)]


def has(facts: Iterable[Fact], *kinds: type[Fact]) -> bool:
    return any(isinstance(fact, kinds) for fact in facts)


def quoted(facts: Iterable[Fact]) -> str:
    return " and ".join(f"“{readable(words)}”" for words in dict.fromkeys(fact.words for fact in facts))


def split(facts: list[Fact], *joints: str) -> list[list[Fact]]:
    groups: list[list[Fact]] = [[]]
    for fact in facts:
        if isinstance(fact, Joint) and fact.words in joints:
            groups.append([])
        else:
            groups[-1].append(fact)
    return [group for group in groups if group]
