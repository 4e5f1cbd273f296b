"""The times of a rule, against an oracle that looks at every tick of the clock or every date."""

import calendar
import random
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest

from core.schedules.phrases import parse
from tests.phrases.conftest import BERLIN, NOW, upcoming

# Changes at midnight, by half an hour and by two hours, backward seasons, odd offsets, and none.
ZONES = [
    *(
        BERLIN,
        "America/New_York",
        "America/Santiago",
        "America/Havana",
        "Australia/Lord_Howe",
        "America/Nuuk",
    ),
    *("Antarctica/Troll", "Africa/Cairo", "Pacific/Chatham", "Europe/Dublin", "Asia/Kathmandu"),
]
TICK = timedelta(minutes=5)
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def ticks(zone, start, end):
    """Each moment, what the clock shows then, and the times that it has just reached for the first time."""
    highest = (start - timedelta(hours=3)).astimezone(zone).replace(tzinfo=None)
    for step in range(-35, (end - start) // TICK + 1):
        moment = start + step * TICK
        wall = moment.astimezone(zone).replace(tzinfo=None)
        reached = [highest + n * TICK for n in range(1, (wall - highest) // TICK + 1)]
        highest = max(highest, wall)
        if step > 0:
            yield moment, wall, reached


def near_a_change(zone, chance):
    noons = [datetime(chance.randint(2027, 2036), 1, 1, 12, tzinfo=UTC)]
    noons += [noons[0] + timedelta(days=n) for n in range(1, 365)]
    changes = [
        a for a, b in pairwise(noons) if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()
    ]
    return chance.choice(changes or noons) + chance.randint(-300, 300) * TICK


def some_schedules(chance):
    """Text, whether a time on the clock is one of its slots, and whether it runs in every hour."""
    times = {(chance.choice([0, 1, 2, 2, 3, 23]), chance.choice([0, 15, 30, 45])) for _ in range(3)}
    days = sorted(chance.sample(range(7), 5))
    said, named = " and ".join(f"{h:02}:{m:02}" for h, m in times), ",".join(DAYS[day] for day in days)
    yield f"{named} at {said}", lambda t: t.weekday() in days and (t.hour, t.minute) in times, False
    yield f"30 0-3 * * {named}", lambda t: t.weekday() in days and t.hour < 4 and t.minute == 30, False
    for text in ("0 */2 * * *", "every 2 hours"):
        yield text, lambda t: t.hour % 2 == t.minute == 0, False
    for text in ("*/20 * * * *", "every 20 minutes"):
        yield text, lambda t: t.minute % 20 == 0, True
    step = chance.choice([25, 60, 90])

    def overnight(t):
        evening = t - timedelta(hours=22)
        passed = evening.hour * 60 + evening.minute
        return evening.weekday() in days and passed <= 360 and passed % step == 0

    yield f"every {step} minutes from 10pm to 4am on {named}", overnight, False


@pytest.mark.parametrize("name", ZONES)
def test_each_slot_fires_once_when_the_clock_changes(name):
    chance, zone = random.Random(name), ZoneInfo(name)
    for _ in range(3):
        start = near_a_change(zone, chance)
        end = start + timedelta(days=3)
        clock = list(ticks(zone, start, end))
        for text, is_slot, hourly in some_schedules(chance):
            expected = [at for at, wall, reached in clock if any(map(is_slot, [wall] if hourly else reached))]
            rule = parse(text, name, start)
            assert list(takewhile(end.__ge__, rule.after(start))) == expected, (text, start)
            # As the scheduler asks: from each slot to the next, in the zone's own time.
            pairs = list(pairwise(expected))
            for one, other in chance.sample(pairs, min(len(pairs), 6)):
                assert next(rule.after(one.astimezone(zone))) == other, text


@pytest.mark.parametrize("name", ZONES)
def test_an_uneven_interval_keeps_its_pace_however_far_from_its_start(name):
    chance = random.Random(name)
    for minutes in (7, 90, 300, 1440, 2160):
        rule, step = parse(f"every {minutes} minutes", name, NOW), timedelta(minutes=minutes)
        start = near_a_change(ZoneInfo(name), chance) + timedelta(days=chance.choice([3, 146097]))
        first = (start - NOW) // step + 1
        assert list(islice(rule.after(start), 50)) == [NOW + (first + n) * step for n in range(50)]


def test_the_days_of_a_month_are_counted_right():
    chance = random.Random(2)
    kinds = {"day": range(7), "weekday": range(5)} | {name: [n] for n, name in enumerate(DAYS)}
    places = {"first": 0, "second": 1, "fourth": 3, "fifth": 4, "last": -1, "second to last": -2}
    for _ in range(80):
        kind, place, year = (
            chance.choice(list(kinds)),
            chance.choice(list(places)),
            chance.randint(2027, 2110),
        )
        expected = []
        for month in range(1, 13):
            days = [date(year, month, n + 1) for n in range(calendar.monthrange(year, month)[1])]
            expected += [day for day in days if day.weekday() in kinds[kind]][places[place] :][:1]
        text, eve = f"the {place} {kind} of every month at 9", datetime(year, 1, 1, tzinfo=UTC)
        assert [one.date() for one in upcoming(text, 13, now=eve) if one.year == year] == expected, text


def test_every_other_week_keeps_its_turn_through_years_of_53_weeks():
    rule = parse("every other Friday at 4pm", BERLIN, NOW)
    for year in (2027, 2033, 2100, 2800):
        days = [one.date() for one in islice(rule.after(datetime(year, 11, 1, tzinfo=UTC)), 10)]
        assert {(day - date(2027, 1, 8)).days % 14 for day in days} == {0}
        assert days[-1] - days[0] == timedelta(weeks=18)


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("daily at 2:15", "2027-03-27T12:00Z", ["2027-03-28T03:00+02:00", "2027-03-29T02:15+02:00"]),
        ("daily at 2:15", "2027-10-30T12:00Z", ["2027-10-31T02:15+02:00", "2027-11-01T02:15+01:00"]),
        ("in 24 hours", "2027-03-27T12:00+01:00", ["2027-03-28T13:00+02:00"]),
        ("in 1 day", "2027-03-27T12:00+01:00", ["2027-03-28T12:00+02:00"]),
        ("in 10 minutes", "2027-10-31T02:30+01:00", ["2027-10-31T02:40+01:00"]),
        ("every 90 minutes", "2027-10-31T02:30+01:00", ["2027-10-31T04:00+01:00", "2027-10-31T05:30+01:00"]),
    ],
)
def test_the_nights_of_a_change(text, now, expected):
    found = upcoming(text, 2, now=datetime.fromisoformat(now))
    assert [one.isoformat(timespec="minutes") for one in found] == expected
