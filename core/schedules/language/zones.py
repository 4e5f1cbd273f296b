"""Finds the time zone that a phrase names."""

import difflib
import re
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from core.accounts.access import time_zones
from core.lib.errors import Refused
from core.schedules.language.describing import listed

# People write EST all year, and mean the clock in New York.
_NAMES = {
    "UTC": "utc, gmt, zulu, universal, coordinated universal, greenwich mean",
    "America/New_York": "et, est, edt, eastern, us eastern, east coast, nyc, ny, boston, miami",
    "America/Chicago": "ct, cdt, central, us central, dallas, houston, austin",
    "America/Denver": "mt, mst, mdt, mountain, us mountain",
    "America/Los_Angeles": "pt, pst, pdt, pacific, us pacific, west coast, california, "
    "san francisco, sf, seattle",
    "America/Anchorage": "akst, akdt, alaska",
    "America/Phoenix": "arizona",
    "America/Halifax": "adt, atlantic",
    "America/St_Johns": "nst, ndt, newfoundland",
    "America/Sao_Paulo": "brt, brasilia, rio de janeiro",
    "Pacific/Honolulu": "hst, hawaii",
    "Europe/London": "bst, uk, british, england, edinburgh, manchester",
    "Europe/Dublin": "ireland, irish",
    "Europe/Lisbon": "portugal",
    "Europe/Berlin": "cet, cest, central european, germany, german, munich, frankfurt, hamburg",
    "Europe/Paris": "france, french",
    "Europe/Madrid": "spain, barcelona",
    "Europe/Rome": "italy, milan",
    "Europe/Zurich": "switzerland, swiss, geneva",
    "Europe/Athens": "eet, eest, eastern european",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast, south africa, cape town",
    "Africa/Lagos": "wat, nigeria",
    "Asia/Jerusalem": "israel, tel aviv",
    "Asia/Dubai": "uae, abu dhabi",
    "Asia/Karachi": "pkt, pakistan",
    "Asia/Kolkata": "india, indian, delhi, new delhi, mumbai, bangalore, bengaluru, chennai, hyderabad",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Shanghai": "china, beijing, shenzhen",
    "Asia/Tokyo": "jst, japan, osaka",
    "Asia/Seoul": "kst, korea",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst, acdt",
    "Australia/Sydney": "aest, aedt, aet",
    "Pacific/Auckland": "nzst, nzdt, nzt, nz, new zealand, wellington",
}
AMBIGUOUS = {
    "cst": ("America/Chicago", "Asia/Shanghai", "America/Havana"),
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "ast": ("America/Halifax", "America/Puerto_Rico", "Asia/Riyadh"),
    "gst": ("Asia/Dubai", "Atlantic/South_Georgia"),
}
# These mean the user's own zone, if that goes by them. Phoenix and Brisbane have no summer time.
_LOCAL = {*AMBIGUOUS, "mst", "aest", "acst", "cet", "cest", "eet", "eest"}
# Zones that are named after an ordinary word, or after a city that has a better-known namesake.
_NOT_CITIES = "christmas easter wake midway reunion center north south west virgin resolute cordoba"
_REGIONS = "africa|america|asia|atlantic|australia|europe|indian|pacific"
# Zones that keep such an offset all year.
_ODD_OFFSETS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+9:30": "Australia/Darwin",
}


def known(typed: str) -> str:
    """The proper name of a zone, in whatever case of letters it is given."""
    if zone := _by_path().get(typed.strip().lower().replace(" ", "_")):
        return zone
    near = difflib.get_close_matches(typed.lower()[:60], _by_path(), 1, 0.8)
    hint = f"Did you mean {_by_path()[near[0]]}?" if near else "Write one such as Europe/Berlin."
    raise Refused(f"There is no time zone “{typed[:60]}”. {hint}")


def take(text: str, own: str, now: datetime) -> tuple[str, str]:
    """The text without its zone, and that zone or else the user's `own`."""
    found = []

    def note(match: re.Match[str]) -> str:
        found.append(_zone(match, own, now))
        return " "

    # The end of an ISO time.
    text = re.sub(r"(\dt\d\d:\d\d(?::\d\d)?)(?:z|([+-]\d\d:?\d\d))\b", r"\1 utc\2", text)
    rest = re.sub(r"\( *\)", " ", _pattern().sub(note, text))
    if len(zones := list(dict.fromkeys(found))) > 1:
        raise Refused(f"A schedule has one time zone, and this names {listed(zones)}.")
    return rest.strip(" ,"), zones[0] if zones else own


def _zone(match: re.Match[str], own: str, now: datetime) -> str:
    if match["path"]:
        return known(match["path"])
    if match["sign"]:
        return _offset(match["sign"], int(match["hours"]), match["minutes"] or "00")
    if not (name := match["name"]):
        return own
    if name in _LOCAL and name.upper() in {
        datetime(now.year, m, 1, tzinfo=ZoneInfo(own)).tzname() for m in (1, 7)
    }:
        return own
    if name == "cst" and own.startswith(("America/", "US/", "Canada/")):
        return AMBIGUOUS[name][0]
    if name in AMBIGUOUS:
        raise Refused(f"{name.upper()} is ambiguous. Write {listed(AMBIGUOUS[name], 'or')}.")
    return _by_name()[name]


def _offset(sign: str, hours: int, minutes: str) -> str:
    if minutes != "00":
        zone = _ODD_OFFSETS.get(f"{sign}{hours}:{minutes}")
    else:  # The names under Etc have their signs reversed.
        zone = f"Etc/GMT{-int(f'{sign}{hours}'):+d}" if hours else "UTC"
    if not zone or zone not in time_zones():
        raise Refused(f"No zone is at UTC{sign}{hours}:{minutes} all year. Name one, such as Europe/Berlin.")
    return zone


@cache
def _by_path() -> dict[str, str]:
    return {zone.lower(): zone for zone in time_zones()}


@cache
def _by_name() -> dict[str, str]:
    cities = {
        path.rpartition("/")[2].replace("_", " "): zone
        for path, zone in sorted(_by_path().items())
        if re.match(f"({_REGIONS})/", path)
    }
    names = {name: zone for zone, names in _NAMES.items() for name in names.split(", ")}
    return {city: zone for city, zone in cities.items() if city not in _NOT_CITIES.split()} | names


@cache
def _pattern() -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted([*_by_name(), *AMBIGUOUS], key=len, reverse=True)))
    return re.compile(
        r"(?<![^\W\d])(?:(?:in|on) (?:the )?|(?:cron_)?tz ?[=:]? ?|time ?zone:? )?(?:"
        rf"(?P<path>(?:{_REGIONS}|antarctica|arctic|etc|us|canada|brazil|chile|mexico)"
        r"/(?:new york|los angeles|[\w/+-]+))"
        r"|(?:utc|gmt) ?(?P<sign>[+-]) ?(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?! ?[ap]m|:)"
        rf"|(?P<name>{names})|(?:my|our|local)(?: local)?(?= time)"
        r")(?: (?:standard |daylight |summer )?time(?: ?zone)?)?(?!\w)"
    )
