import random
import re

import pytest

from core.lib.errors import Refused
from core.schedules.phrases import NotUnderstood, parse
from core.schedules.rule import Rule
from tests.phrases.conftest import BERLIN, NOW
from tests.phrases.test_phrases import ROWS

PHRASES = [row.partition(" | ")[0] for row in ROWS.strip().splitlines()]

# No model could mend these.
REFUSED = """
every day at 24:30 | hours go from 0 to 23
daily at 9:75 | minutes go from 0 to 59
first weekend of the month at 10 | Name its days
2nd and 4th weekends at 10 | Name its days
twice daily | “twice daily” needs 2 times
daily at 13am | 1 to 12
daily at 9:5 | not a time
every morning at 7pm | not in the morning
every April 31st | no 31 April
29 February 2027 at 9 | no 29 February in 2027
the 32nd of each month at 9 | no month has a 32nd
the 6th Monday of the month at 9 | no month has a 6th Monday
on the 30th and 31st in February at 9 | never fires
weekends at 9 except Saturday and Sunday | never fires
every 168 hours on Tuesdays | never fires
Mondays at 9 until tomorrow | never fires
today at 7 | in the past
yesterday at 9 | in the past
daily at 9 until 1 March 2020 | in the past
daily at 9 starting 1 May 2028 until 1 May 2027 | ends before it starts
Friday, March 6 at 3pm | not a Friday
3/4/2027 at 9 | 3 April or 4 March
next Friday at 9 | 8 January 2027 or Friday 15 January
every second Tuesday at 9 | ambiguous
biweekly at 9 | ambiguous
bimonthly | ambiguous
daily at 9 until March | “through march” or “before march”
daily at 8 and 8 | Add am or pm
daily at 9 IST | Asia/Kolkata, Europe/Dublin or Asia/Jerusalem
daily at 9 CST | America/Chicago
daily at 9 Europe/Berlim | Did you mean Europe/Berlin
daily at 9 EST and 10 PST | one time zone
Friday night at 1 | two dates
twice a day | “twice a day” needs 2 times
Never | leave this empty
every March at 9 | which day
next week at 9 | which day
March 3 and April 5 2028 at 9 | the year is for
twice a week on Monday at 9 | needs 2 days
monthly on Monday at 9 | which week
weekdays from 9 to 5 | how often
every 0 minutes | out of range
every 30 seconds | by the minute
weekdays at 9 except public holidays | no calendar of holidays
0 9 * * NODAY | “NODAY” is no day of the week
61 9 * * * | “61” is no minute
0 9 31 4 * | never fires
0 9 * * | this has 4
0 0 9 * * ? | this has 6
*/90 * * * * | every 90 minutes
@reboot | not a schedule
"""
NOT_UNDERSTOOD = """
every wedmesday at 9 | Did you mean “wednesday”
daily at 9 to | “to”
every mon, 1st and 15th at 9 | adds to
on the last day of the month, Fridays at 9 | adds to
every day at 9 unless it rains | “unless”
jeden Montag um 9 | “jeden montag um”
Monday or Friday at 9 | “or”
every day at | “at”
every 5 | “every”
daily at 9 except Friday at 10 | left out too
every other week on Monday at 9 and Friday at 5pm | holds for all of it
every 15 minutes at 9 | do not go together
the 1st Monday after the 15th at 9 | not clear how
the Friday before Christmas at 9 | not clear how
every Monday after 5pm | needs an interval
25th to last day of the month at 9 | “to”
every 5 minutes for an hour from 9am on weekdays | is each day
monthly 15 | not clear what “15” is
0 9 * * * /usr/bin/backup | usr
"""


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        (row, kind)
        for rows, kind in [(REFUSED, Refused), (NOT_UNDERSTOOD, NotUnderstood)]
        for row in rows.strip().splitlines()
    ],
)
def test_a_refusal_names_its_cause(row, kind):
    text, cause = row.split(" | ")
    with pytest.raises(Refused, match=re.escape(cause)) as refusal:
        parse(text, BERLIN, NOW)
    assert refusal.type is kind


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        (" \u200b ", BERLIN, "empty"),
        ("daily " * 100, BERLIN, "at most 500"),
        ("daily", "../etc", "no time zone"),
    ],
)
def test_bad_input(text, zone, cause):
    with pytest.raises(Refused, match=cause):
        parse(text, zone, NOW)


def test_no_word_is_passed_over():
    chance = random.Random(1)
    for text in PHRASES:
        words = text.split()
        words.insert(chance.randint(0, len(words)), "banana")
        with pytest.raises(Refused):
            parse(" ".join(words), BERLIN, NOW)


def jumbled(chance):
    odd = [
        "0",
        "99999999999",
        "0th",
        "0/0",
        "1.5",
        "2999",
        "9999-99-99",
        "\x00",
        "\ud83d",
        "٣",
        "ß",
        "*",
        ";",
        ":",
    ]
    words = chance.choice(PHRASES).split()
    for _ in range(chance.randint(1, 3)):
        donor, place = chance.choice(PHRASES).split(), chance.randint(0, len(words))
        start = chance.randrange(len(donor))
        piece = chance.choice([donor[start : start + chance.randint(1, 4)]] * 4 + [[], [chance.choice(odd)]])
        words[place : place + chance.randint(0, 2)] = piece * chance.choice([1] * 20 + [40])
    return " ".join(words)


@pytest.mark.parametrize("count", [800, pytest.param(20_000, marks=pytest.mark.long)])
def test_any_text_is_refused_or_gives_a_rule_that_fires(count):
    chance, read = random.Random(count), 0
    for _ in range(count):
        text = jumbled(chance)
        try:
            rule = parse(text, BERLIN, NOW)
        except Refused as refusal:
            assert str(refusal).encode(), text
        else:
            stored = Rule.model_validate_json(rule.model_dump_json())
            assert next(stored.after(NOW)) == next(rule.after(NOW)) > NOW, text
            assert stored.describe() == rule.describe()
            read += 1
    assert read > count / 20


@pytest.mark.parametrize(
    "text",
    [
        *(f"twice a {unit}" for unit in ("day", "week", "month", "year")),
        "3 times an hour at :05 and :10",
        "biweekly",
        "bimonthly",
        "daily at 9, never Sundays",
    ],
)
def test_what_a_refusal_advises_is_understood(text):
    with pytest.raises(Refused) as refusal:
        parse(text, "UTC", NOW)
    advice = re.findall("“(.+?)”", str(refusal.value))[1:]
    assert advice
    for example in advice:
        assert next(iter(parse(example, "UTC", NOW).after(NOW))) > NOW
