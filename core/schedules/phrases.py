"""Reads a schedule from everyday English or a cron expression, with no model."""

import re
from datetime import datetime, timedelta
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError

from core.lib.errors import Refused
from core.schedules.days import WORKDAYS, Days
from core.schedules.language.describing import DAY_NAMES
from core.schedules.rule import Part, Rule
from core.schedules.times import At, Steps

MAX_LENGTH = 500


class NotUnderstood(Refused):
    """The words are beyond the grammar. A model might do better."""


def parse(text: str, zone: str, now: datetime) -> Rule:
    if zone not in available_timezones():
        raise Refused(f"There is no time zone called “{zone}”.")
    text = " ".join(text.lower().split())
    days = {"day": (), "weekday": WORKDAYS} | {name.lower(): (n,) for n, name in enumerate(DAY_NAMES)}
    daily = re.fullmatch(r"(?:daily|every (\w+)) at (\d\d?)(?::([0-5]\d))? ?([ap]m)?", text)
    if daily and (daily[1] or "day") in days and int(daily[2]) < 24:
        hour = int(daily[2]) % 12 + 12 * (daily[4] == "pm") if daily[4] else int(daily[2])
        times = At(at=(hour * 60 + int(daily[3] or 0),))
        return Rule(zone=zone, parts=(Part(days=Days(weekdays=days[daily[1] or "day"]), times=times),))
    if found := re.fullmatch(r"every (?:([1-9]\d?) )?(minute|hour)s?", text):
        step = int(found[1] or 1) * (60 if found[2] == "hour" else 1)
        return Rule(zone=zone, parts=(Part(times=Steps(step=step)),))
    if found := re.fullmatch(r"in (\d{1,4}) ?m(?:inutes?)?", text):
        return Rule(zone=zone, once=(now.replace(microsecond=0) + timedelta(minutes=int(found[1])),))
    try:
        if len(text.split()) == 5 and next(CronSim(text, now), None):
            return Rule(zone=zone, cron=text.upper())
    except CronSimError:
        pass
    raise NotUnderstood(f"“{text}” was not understood.")
