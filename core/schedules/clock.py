"""Turns times on a wall clock into moments (seconds since 1970), also on days when the clock changes."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, timezone, tzinfo

DAY = 24 * 60


def moments(day: date, minutes: Sequence[int], zone: tzinfo, *, hourly: bool = False) -> list[int]:
    """A time that is skipped falls when the clock jumps, and one that is repeated falls the first time.

    What runs in every hour keeps its pace instead: it runs in each hour that really passes.
    """
    midnight = datetime.combine(day, time(), zone)
    if len({(midnight + timedelta(days=days)).utcoffset() for days in (-1, 0, 1, 2)}) == 1:
        start = int(midnight.timestamp())
        return [start + minute * 60 for minute in minutes]
    found = set()
    for minute in minutes:
        wall = midnight + timedelta(minutes=minute)
        first, second = int(wall.timestamp()), int(wall.replace(fold=1).timestamp())
        if first <= second:
            found |= {first, second} if hourly else {first}
        elif not hourly:
            found.add(_jump(range(second, first + 1), zone))
    return sorted(found)


def moment(day: date, minute: int, zone: tzinfo) -> datetime:
    return shown(moments(day, [minute], zone)[0], zone)


def shown(second: int, zone: tzinfo) -> datetime:
    """With a fixed offset, since Python compares and subtracts two times of one zone by the wall clock."""
    local = datetime.fromtimestamp(second, zone)
    return local.replace(tzinfo=timezone(local.utcoffset() or timedelta(), local.tzname() or ""), fold=0)


def offset(second: int, zone: tzinfo) -> timedelta | None:
    return datetime.fromtimestamp(second, zone).utcoffset()


def _jump(seconds: range, zone: tzinfo) -> int:
    before = offset(seconds[0], zone)
    return seconds[bisect_left(seconds, True, key=lambda second: offset(second, zone) != before)]
