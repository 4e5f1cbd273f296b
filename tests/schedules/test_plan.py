"""The deciding, over zones, dates and ticks that come at any time."""

import random
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest

from core.schedules.phrases import parse
from core.schedules.plan import MAX_COUNTED, Facts, decide, first_after
from tests.schedules.clock import at

# Each zone, with the days in 2027 on which its clocks change.
CHANGES = {
    "America/New_York": ("03-14", "11-07"),
    "Europe/Berlin": ("03-28", "10-31"),
    "Australia/Lord_Howe": ("04-04", "10-03"),
    "America/Santiago": ("04-04", "09-05"),
    "Asia/Kathmandu": ("01-01", "02-28"),
}
TEXTS = ["*/20 * * * *", "30 2 * * *", "30 1 * * *", "0 0 * * *", "15 */3 * * *", "every weekday at 9am"]


def ticked(rule, start, moments):
    next_at, verdicts = first_after(rule, start), []
    for now in moments:
        decided = decide(Facts(rule, next_at), now)
        assert sum(each.outcome == "launched" for each in decided.verdicts) == (next_at <= now)
        assert decided.next_at > now
        next_at = decided.next_at
        verdicts += decided.verdicts
    return verdicts


@pytest.mark.parametrize("seed", range(30))
def test_every_time_is_launched_or_missed_exactly_once(seed):
    chance = random.Random(seed)
    zone = chance.choice(list(CHANGES))
    now = start = at(f"{chance.choice(CHANGES[zone])} 00:00") - timedelta(seconds=chance.randrange(200_000))
    rule = parse(chance.choice(TEXTS), zone, start)
    moments = [now := now + timedelta(seconds=chance.choice([0, 2, 1200, 3600, 40_000])) for _ in range(60)]
    owed = list(takewhile(lambda time: time <= now, (time.astimezone(UTC) for time in rule.after(start))))
    assert owed
    for verdict in ticked(rule, start, moments):
        assert verdict.due_at == owed[0]
        del owed[: verdict.times]
    assert not owed


@pytest.mark.parametrize(("zone", "day"), [(zone, day) for zone, days in CHANGES.items() for day in days])
@pytest.mark.parametrize("text", ["30 1 * * *", "15 2 * * *", "30 0 * * *"])
def test_a_daily_time_fires_once_a_day_when_the_clocks_change(zone, day, text):
    midday = datetime.fromisoformat(f"2027-{day} 12:00").replace(tzinfo=ZoneInfo(zone))
    start = (midday - timedelta(days=2)).astimezone(UTC)
    verdicts = ticked(
        parse(text, zone, start), start, [start + timedelta(minutes=30 * n) for n in range(192)]
    )
    days = [each.due_at.astimezone(ZoneInfo(zone)).date() for each in verdicts]
    assert days == [midday.date() + timedelta(days=n) for n in range(-1, 3)]


@pytest.mark.parametrize("behind", [MAX_COUNTED, MAX_COUNTED + 1, 5 * 365 * 1440])
def test_any_downtime_makes_two_records(behind):
    first = at("03-01 09:00")
    last = first + timedelta(minutes=behind)
    rule = parse("* * * * *", "UTC", first)
    (missed, launched), next_at = decide(Facts(rule, first), last + timedelta(seconds=30))
    assert (missed.due_at, missed.times, launched.due_at) == (first, MAX_COUNTED, last)
    assert missed.detail.startswith("More than") == (behind > MAX_COUNTED)
    assert next_at == last + timedelta(minutes=1)
