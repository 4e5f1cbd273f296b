"""Reads a schedule from everyday English or a cron expression, with no model."""

from datetime import datetime
from zoneinfo import ZoneInfo

from core.lib.errors import Refused
from core.lib.fields import storable
from core.schedules.language import cron, words, zones
from core.schedules.language.building import build
from core.schedules.language.errors import NotUnderstood
from core.schedules.language.facts import Setting
from core.schedules.language.scanning import scan
from core.schedules.language.terms import TERMS
from core.schedules.rule import Rule

__all__ = ["MAX_LENGTH", "OFF", "NotUnderstood", "parse"]

MAX_LENGTH = 500
OFF = {"off", "none", "never", "stop", "clear"}


def parse(text: str, zone: str, now: datetime) -> Rule:
    """A rule that fires at least once after `now`. `zone` serves unless the text names one."""
    if len(text) > MAX_LENGTH or len(text := words.tidy(storable(text))) > MAX_LENGTH:
        raise Refused(f"A schedule can have at most {MAX_LENGTH} characters.")
    if not text:
        raise Refused("The schedule is empty. Write it like “every weekday at 9am”.")
    if text.lower() in OFF:
        raise Refused("For no schedule, leave this empty. To stop one for a while, pause it.")
    text, zone = zones.take(text, zones.known(zone or "UTC"), now)
    expression, rest = cron.take(" ".join(text.split()))
    setting = Setting(now, ZoneInfo(zone), notes=cron.notes(expression))
    return build(scan(words.spelt(rest), TERMS), expression, setting)
