"""A row is a phrase and its next times from Thursday 7 January 2027 at noon. A full stop ends them."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from core.schedules.phrases import parse
from core.schedules.rule import Rule
from tests.phrases.conftest import BERLIN, NOW, upcoming

ROWS = """
every weekday at 6:45am | 01-08 06:45, 01-11 06:45
Tue, Sat at 8pm | 01-09 20:00, 01-12 20:00, 01-16 20:00
fri-mon at 7 | 01-08 07:00, 01-09 07:00, 01-10 07:00, 01-11 07:00, 01-15 07:00
every wendesday and thrusday at 9 | 01-13 09:00, 01-14 09:00
Mo, We, Fr at 9 | 01-08 09:00, 01-11 09:00, 01-13 09:00
Tu-Th 8am | 01-12 08:00, 01-13 08:00, 01-14 08:00, 01-19 08:00
TTh 2pm | 01-07 14:00, 01-12 14:00
every 2w on monday at 9 | 01-11 09:00, 01-25 09:00
in 2mo at 9 | 03-07 09:00.
10 minutes before the hour | 01-07 12:50, 01-07 13:50
every hour at 5 to | 01-07 12:55, 01-07 13:55
daily at 17:30pm | 01-07 17:30
first weekend day of the month at 9 | 02-06 09:00
weekends at noon | 01-09 12:00, 01-10 12:00, 01-16 12:00
every day at 12am | 01-08 00:00
daily at 7:10 and 19:55 | 01-07 19:55, 01-08 07:10, 01-08 19:55
at 9, 12 and 3 every day | 01-07 15:00, 01-08 09:00, 01-08 12:00
daily at 2 and 4pm | 01-07 14:00, 01-07 16:00, 01-08 14:00
daily at 9 and 5pm | 01-07 17:00, 01-08 09:00
at 0900 and 1730 daily | 01-07 17:30, 01-08 09:00
every weekday morning at half past seven | 01-08 07:30
every evening at quarter to 8 | 01-07 19:45
daily at ten to nine | 01-08 08:50
every 12 hours at 8am and 8pm | 01-07 20:00, 01-08 08:00
every day at 9 after March 1 | 03-02 09:00
every day at 9 after 15 March | 03-16 09:00
every year from 30 Dec to 1 Jan at 7 | 12-30 07:00, 12-31 07:00, 2028-01-01 07:00, 2028-12-30 07:00
a week from tomorrow at 10 | 01-15 10:00.
the day before the last day of the month at 5pm | 01-30 17:00
every night at 2 | 01-08 02:00
daily at 7 in the morning and 6 in the evening | 01-07 18:00, 01-08 07:00
weekdays at 9 and weekends at 11 | 01-08 09:00, 01-09 11:00, 01-10 11:00, 01-11 09:00
weekdays at 9am and noon on Saturday | 01-08 09:00, 01-09 12:00, 01-11 09:00
at 8 and 18 on Friday; Sunday at 10 | 01-08 08:00, 01-08 18:00, 01-10 10:00
three times a week on mon, wed, fri at 6am | 01-08 06:00, 01-11 06:00, 01-13 06:00
every 20 min | 01-07 12:20, 01-07 12:40, 01-07 13:00
every 7 minutes | 01-07 12:07, 01-07 12:14
every 5 hours | 01-07 17:00, 01-07 22:00, 01-08 03:00
every 36 hours | 01-09 00:00, 01-10 12:00
every hour and a half | 01-07 13:30, 01-07 15:00
every 2h30m | 01-07 14:30, 01-07 17:00
twice an hour | 01-07 12:30, 01-07 13:00
every 4 hours starting at 6am | 01-07 14:00, 01-07 18:00
every 5 hours starting tomorrow at 8 | 01-08 08:00, 01-08 13:00
hourly at :10 and :50 | 01-07 12:10, 01-07 12:50, 01-07 13:10
every 3 hours from 8 to 4 on weekdays | 01-07 14:00, 01-08 08:00, 01-08 11:00, 01-08 14:00, 01-11 08:00
every 45 minutes between 11am and 1pm | 01-07 12:30, 01-08 11:00
every 4 hours from 10pm to 6am on Fridays | 01-08 22:00, 01-09 02:00, 01-09 06:00, 01-15 22:00
hourly from 11 to 12 and 2 to 3 | 01-07 14:00, 01-07 15:00, 01-08 11:00
every 2 hours 9-11 on Friday and 10-2 on Saturday | 01-08 09:00, 01-08 11:00, 01-09 10:00, 01-09 12:00
every hour except between 1pm and 11pm | 01-07 23:00, 01-08 00:00
every 8 hours during business hours | 01-07 17:00, 01-08 09:00, 01-08 17:00, 01-11 09:00
every day except Friday and Sunday at 9 | 01-09 09:00, 01-11 09:00
weekdays at 9 except Jan 8 to Jan 12 | 01-13 09:00
fridays at 9 but not the last Friday of the month | 01-08 09:00, 01-15 09:00, 01-22 09:00, 02-05 09:00
every monday at 9 except in January | 02-01 09:00
every other Thursday at 9 | 01-14 09:00, 01-28 09:00
every 2 weeks on Monday and Friday at 9 | 01-08 09:00, 01-18 09:00, 01-22 09:00
every other Friday at 9 starting Jan 1 | 01-15 09:00, 01-29 09:00
fortnightly from 20 January at 10am | 01-20 10:00, 02-03 10:00
every 3 days at 18:00 | 01-07 18:00, 01-10 18:00
2nd and 4th Tuesday at 7pm | 01-12 19:00, 01-26 19:00, 02-09 19:00
the fifth Monday of the month at 9 | 03-29 09:00, 05-31 09:00
last business day of the month at 5pm | 01-29 17:00, 02-26 17:00, 03-31 17:00
first working day of each month at 8 | 02-01 08:00, 03-01 08:00, 04-01 08:00, 05-03 08:00
second to last day of every month at 9 | 01-30 09:00, 02-27 09:00
on the 15th and last day of each month at 9 | 01-15 09:00, 01-31 09:00, 02-15 09:00, 02-28 09:00
monthly on the 31st at 9 | 01-31 09:00, 03-31 09:00
every Friday the 13th at 9 | 08-13 09:00, 2028-10-13 09:00
every Monday and on the 9th at 9 | 01-09 09:00, 01-11 09:00
every other month on the first Monday at 9 | 02-01 09:00, 04-05 09:00
first Monday of each quarter at 9 | 04-05 09:00, 07-05 09:00
last day of the quarter at 17:00 | 03-31 17:00, 06-30 17:00
quarterly on the 15th at 9 | 01-15 09:00, 04-15 09:00
last Friday of the year at 9 | 12-31 09:00, 2028-12-29 09:00
every Feb 29 at 9 | 2028-02-29 09:00, 2032-02-29 09:00
twice a year on Jan 1 and July 1 at noon | 07-01 12:00, 2028-01-01 12:00
every Sunday from November to January at 8 | 01-10 08:00, 01-17 08:00, 01-24 08:00, 01-31 08:00, 11-07 08:00
in 1h30m | 01-07 13:30.
in 2 days | 01-09 12:00.
in a month at 9 | 02-07 09:00.
tonight at 8 | 01-07 20:00.
tonight at midnight | 01-08 00:00.
next Monday at 9 | 01-11 09:00.
Friday next week at 9 | 01-15 09:00.
once on Saturday at 3pm | 01-09 15:00.
Friday, March 5, 2027 at 3pm | 03-05 15:00.
2 January at 9 | 2028-01-02 09:00.
15.03.2027 9.00 | 03-15 09:00.
daily at 8 until Jan 9 | 01-08 08:00, 01-09 08:00.
daily at 8 before Jan 9 | 01-08 08:00.
every day until Jan 9 at 8 | 01-08 08:00, 01-09 08:00.
daily at 8 starting Monday for 2 days | 01-11 08:00, 01-12 08:00.
every day from March 1 to March 2 at 8 | 03-01 08:00, 03-02 08:00.
every 2 hours until 5pm | 01-07 14:00, 01-07 16:00.
every hour, 2 times | 01-07 13:00, 01-07 14:00.
Mondays at 9 until the end of the month | 01-11 09:00, 01-18 09:00, 01-25 09:00.
30 6 * feb,Mar sat-sun | 02-06 06:30, 02-07 06:30
15 8 ? * 7 | 01-10 08:15
0 9 L * * | 01-31 09:00, 02-28 09:00
0 9 * * 5L | 01-29 09:00, 02-26 09:00
0 9 * * MON#2 | 01-11 09:00, 02-08 09:00
0 9 9 * MON | 01-09 09:00, 01-11 09:00
@weekly | 01-10 00:00
0 9 * * * until Jan 8 | 01-08 09:00.
"""


@pytest.mark.parametrize("row", ROWS.strip().splitlines())
def test_a_phrase_has_its_times(row):
    text, times = row.split(" | ")
    expected = [one if len(one) > 11 else f"2027-{one}" for one in times.rstrip(".").split(", ")]
    found = upcoming(text, len(expected) + times.endswith("."))
    assert [f"{one:%Y-%m-%d %H:%M}" for one in found] == expected
    rule = parse(text, BERLIN, NOW)
    assert Rule.model_validate_json(rule.model_dump_json()).describe() == rule.describe()


@pytest.mark.parametrize(
    "text",
    [
        "EVERY WEEKDAY AT 9:30AM",
        "Every weekday at 9.30 a.m.",
        "Mon–Fri, 09:30",
        "Mon. — Fri. @ 9:30 AM!",
        "\ufeff every\u00a0weekday at 9:30\u202fam\r\n",
        "“Monday through Friday at nine thirty”",
        "m-f 930a",
        "each business day at 9h30",
        "ｗｅｅｋｄａｙｓ ９：３０",
        "please run this on weekdays at half past 9 in the morning.",
    ],
)
def test_text_as_typed_reads_like_clean_text(text):
    assert parse(text, BERLIN, NOW) == parse("every weekday at 9:30am", BERLIN, NOW)


@pytest.mark.parametrize(
    ("text", "own", "zone"),
    [
        ("daily at 9 america/new_york", BERLIN, "America/New_York"),
        ("daily at 9 in America/Port-au-Prince", BERLIN, "America/Port-au-Prince"),
        ("9am São Paulo time every day", BERLIN, "America/Sao_Paulo"),
        ("daily at 9am (PST).", BERLIN, "America/Los_Angeles"),
        ("daily at 9 Eastern Standard Time", BERLIN, "America/New_York"),
        ("daily at 9 GMT-3", BERLIN, "Etc/GMT+3"),
        ("daily at 9 UTC+5:30", BERLIN, "Asia/Kolkata"),
        ("daily at 9 IST", "Asia/Kolkata", "Asia/Kolkata"),
        ("daily at 9 MST", "America/Phoenix", "America/Phoenix"),
        ("daily at 9 CST", "America/New_York", "America/Chicago"),
        ("daily at 9 my time", "europe/berlin", BERLIN),
        ("daily at 9", "", "UTC"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", BERLIN, "Asia/Tokyo"),
        ("0 9 * * * UTC", BERLIN, "UTC"),
        ("2027-03-01T09:00+02:00", BERLIN, "Etc/GMT-2"),
    ],
)
def test_the_zone_comes_from_the_phrase_or_else_the_user(text, own, zone):
    assert parse(text, own, NOW).zone == zone
    assert upcoming(text, 1, own)[0].hour == 9


def test_tomorrow_is_that_of_the_phrases_zone():
    assert upcoming("tomorrow at 9 Auckland time") == [datetime.fromisoformat("2027-01-09T09:00+13:00")]


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("mon-fri 9a", "Every weekday at 09:00 (Europe/Berlin)"),
        ("last fri of each month 6pm gmt+2", "On the last Friday of every month at 18:00 (UTC+2)"),
        (
            "alternate Fridays at 4pm thru March",
            "Every other week on Friday at 16:00, counted from the week of 4 January 2027, "
            "until the end of Wednesday 31 March 2027 (Europe/Berlin)",
        ),
        (
            "on the 30th at 9",
            "On the 30th of every month at 09:00, skipping months that have no such day (Europe/Berlin). "
            "For one run, name the month.",
        ),
        ("every Monday", "Every Monday at 09:00 (Europe/Berlin). No time was given, so it is 09:00."),
        (
            "daily at 4",
            "Every day at 04:00 (Europe/Berlin). 04:00 is in the night. For the afternoon, add pm.",
        ),
        ("weekly at 8", "Every Monday at 08:00 (Europe/Berlin). No day was given, so it is Monday."),
        ("on Friday at 8", "Every Friday at 08:00 (Europe/Berlin). For one run, write “this Friday”."),
    ],
)
def test_it_is_read_back_with_whatever_was_assumed(text, description):
    assert parse(text, BERLIN, NOW).describe() == description


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("daily at 2:30", 1440),
        ("every 2 hours", 120),
        ("daily at 0:05 and 23:50", 15),
        ("every 90 minutes", 90),
        ("0 9 1 * 1", 1440),
        ("every hour; every minute on July 1 from 9:00 to 9:30", 1),
        ("every minute starting July 1 at 9:00 until July 1 at 9:30", 1),
        ("daily at 9; every minute in 2035", 1),
        ("daily at 9; 15 March 2040 at 9:10", 10),
        ("in 5 minutes", None),
    ],
)
def test_the_shortest_gap(text, minutes):
    assert parse(text, BERLIN, NOW).shortest_gap(NOW) == (minutes and timedelta(minutes=minutes))


def test_every_example_in_the_manual_is_read():
    manual = (Path(__file__).parents[2] / "docs" / "schedule-phrases.md").read_text()
    examples = re.findall("`(.+?)`", manual.partition("## Phrases")[2].partition("##")[0])
    assert len([text for text in examples if upcoming(text)]) == len(examples) > 30
