from datetime import datetime
from itertools import islice

from core.schedules.phrases import parse
from tests.web.fixtures import api, other, owner  # noqa: F401

BERLIN = "Europe/Berlin"
NOW = datetime.fromisoformat("2027-01-07T12:00+01:00")  # A Thursday.


def upcoming(text, count=3, zone=BERLIN, now=NOW):
    return list(islice(parse(text, zone, now).after(now), count))
