"""The grammar: the terms for days, and those for times, for starts and ends and for the words between."""

import re
from collections.abc import Iterator
from typing import NoReturn

from core.lib.errors import Refused
from core.schedules.clock import DAY as MINUTES_A_DAY
from core.schedules.language import clocks, dates, day_terms
from core.schedules.language.facts import (
    Bound,
    Clock,
    Count,
    DayPart,
    Every,
    Except,
    Fact,
    Interval,
    Joint,
    Lasting,
    Note,
    Once,
    Past,
    Period,
    Weekdays,
    Window,
)
from core.schedules.language.patterns import (
    AND,
    DAY,
    DAY_PART,
    END,
    LENGTH,
    MONTH,
    ORDINAL,
    TIME,
    TO,
    WEEKDAY,
    several,
)
from core.schedules.language.scanning import Reader, Term
from core.schedules.language.words import readable

Match = re.Match[str]

MAX_INTERVAL_DAYS = 366

_SHORT = r"(?:\d+(?:\.\d\d?)? )?(?:minute|hour)(?: (?:and )?\d+ minute)?"
_AMOUNT_PAST = r"(?:half|quarter|\d\d?(?: minute)?)"
_PAST = (
    rf"(?:{several(_AMOUNT_PAST)} (?:past|after(?= the hour| every hour|$))|quarter to|:\d\d"
    f"|minute {several('[0-9][0-9]?')})"
)
_PART = f"(?: (?:in the|at) {DAY_PART})?"
_STARTING = (
    r"(?:(?:start(?:ing|s)?|begin(?:ning|s)?|commencing|effective)(?: from)?|as (?:of|from)|from|since|after)"
)
_ENDING = r"(?:until|through|to|before|(?:end(?:ing|s)?|stop(?:ping|s)?|finishing)(?: after| by)?)"
# By itself, 2030 is more likely a year than a time.
_NO_YEAR = rf"(?<=\d{{4}} and )|(?<=\d{{4}} , )|(?!(?:19|2\d)\d\d{END}(?! hour))"
_BOUND = f"(?P<word>{_STARTING}|{_ENDING})"
_POLITE = (
    "please|pls|thanks|run(?:s|ning)?|repeat(?:s|ing|ed)?|recurring|schedule[d]?|launch|execute|do|it|"
    "this(?: briefing)?(?= every| at| on| daily| weekly| monthly| hourly| once| in)|the briefing|"
    "(?:but )?only|just|sharp|exactly|precisely|inclusive|onwards?|always|also|both"
)


def clock(match: Match) -> Iterator[Fact]:
    time = clocks.read(match["time"])
    time.naked = match[0].isdigit()
    yield time


def _in_part(words: str) -> Clock:
    time, _, part = re.sub(f" (?:in the|at) (?={DAY_PART})", "|", words).partition("|")
    return clocks.in_part(clocks.read(time), part) if part else clocks.read(time)


def window(match: Match) -> Iterator[Fact]:
    yield Window(_in_part(match["first"]), _in_part(match["last"]))


def office_hours(match: Match) -> Iterator[Fact]:
    yield Window(Clock(9, exact=True), Clock(17, exact=True))
    yield Weekdays((), words="office")  # Monday to Friday, unless other days are named.
    yield Note(f"{match[1].title()} hours are taken to be 09:00 to 17:00.")


def interval(match: Match) -> Iterator[Fact]:
    length = re.sub("^(?:other|2nd) ", "2 ", match["length"] or "hour")
    length = re.sub(r"^(\d+)(?:st|nd|rd|th)", r"\1", length)
    minutes = dates.minutes(length if length[0].isdigit() else f"1 {length}")
    if not 0 < minutes <= MAX_INTERVAL_DAYS * MINUTES_A_DAY:
        raise Refused(
            f"“{match[0]}” is out of range: an interval can be 1 minute to {MAX_INTERVAL_DAYS} days."
        )
    yield from (Every(), Interval(minutes))


def times_an_hour(match: Match) -> Iterator[Fact]:
    if not (times := int(match["times"])) or 60 % times:
        raise Refused(f"An hour does not divide into {times} whole minutes. Say how many minutes apart.")
    yield from (Every(), Interval(60 // times), Count(times, "hour"))


def past(match: Match) -> Iterator[Fact]:
    words = match[0].replace("quarter to", "45").replace("half", "30").replace("quarter", "15")
    minutes = {int(number) for number in re.findall(r"\d+", words)} or {0}
    if max(minutes) > 59:
        raise Refused(f"“{match[0]}” is not a time: minutes go from 0 to 59.")
    yield Past(tuple(sorted(minutes)))


def bound(match: Match) -> Iterator[Fact]:
    word, parts = match["word"], match.groupdict()
    if word not in ("from", "after", "until", "to", "before"):
        word = "starting" if re.fullmatch(_STARTING, word) else "through"
    time = parts.get("time")
    if time and not parts.get("day") and re.fullmatch(r"\d+\.(0[1-9]|1[012])", time):
        raise Refused(f"“{time}” may be a date or a time. Write the month's name, or a colon.")
    yield Bound(word, parts.get("day") or "", clocks.read(time) if time else None)


def refuse(cause: str) -> Reader:
    def read(match: Match) -> NoReturn:
        raise Refused(f"“{readable(match[0])}” {cause}")

    return read


TERMS: tuple[Term, ...] = (
    (
        r"(?:every|in) (?:\d+ )?seconds|every (?:\d+ )?2nd$|every \d+ (?:2nd|s)",
        refuse("is too fine: schedules go by the minute."),
    ),
    (
        r"(?:(?:public|bank|federal|national) )?holidays?",
        refuse("cannot be used: Readyroom has no calendar of holidays. Name the dates."),
    ),
    ("sunrise|sunset|dawn|dusk", refuse("cannot be used: Readyroom goes by the clock. Name a time.")),
    (
        rf"(?:the )?(?:{ORDINAL} {AND} (?:the )?)*(?:{ORDINAL}|last) weekends?(?! day)",
        refuse("is ambiguous. Name its days, as in “the first Saturday and the first Sunday of the month”."),
    ),
    ("bimonthly", refuse("is ambiguous. Write “every 2 months” or “on the 1st and 15th”.")),
    ("biannual(?:ly)?|biyearly", refuse("is ambiguous. Write “every 6 months” or “every 2 years”.")),
    (r"\d+:(?:\d|\d{3,}|\d\d:(?!00)\d+)", refuse("is not a time. Write hours and minutes, as in 9:05.")),
    ("biweekly", lambda m: [Every(), Period("week", 2)]),
    (rf"(?:once )?every (?P<length>(?:other |\d+(?:st|nd|rd|th) )(?:minute|hour)|{_SHORT})|hourly", interval),
    (r"once (?:an?|per) (?P<length>hour|minute)", interval),
    (r"(?P<times>\d+) times (?:(?:an|per|every|/) hour|hourly)", times_an_hour),
    *day_terms.TERMS,
    (f"(?:at )?{several(_PAST, AND + '(?: at)?')}(?: the hour)?", past),
    ("on the hour|(?:at |on )?(?:the )?top of the hour|on the half hour", past),
    ("(?:at |on )?(?:the )?(?:top|start) of every hour", past),
    (
        f"(?:{_STARTING} (?:at )?)?(?P<first>{TIME}{_PART}) (?:(?:, |and )?{_ENDING}(?: at)?|-) "
        f"(?P<last>{TIME}{_PART})(?! {MONTH})",
        window,
    ),
    (f"between (?P<first>{TIME}{_PART}) (?:and|{TO}) (?P<last>{TIME}{_PART})", window),
    ("(?:during |in )?(business|office|working|work) hour", office_hours),
    (f"(?:at |{_NO_YEAR})(?P<time>{TIME})", clock),
    (f"(?:at )?({DAY_PART})", lambda m: [DayPart(m[1])]),
    (f"{_BOUND} (?:on |in |with )?(?P<day>{DAY})", bound),
    (f"{_BOUND} (?:at )?(?P<time>{TIME})(?: (?:on )?(?P<day>{DAY})(?! (?:{TO}|{AND}) {WEEKDAY}))?", bound),
    (
        "for the rest of (?:the |this )?(day|week|month|quarter|year)",
        lambda m: [Bound("through", f"this {m[1]}")],
    ),
    (f"for (?:the next )?({LENGTH})", lambda m: [Lasting(m[1])]),
    ("for the next (hour|day|week|month|quarter|year)", lambda m: [Lasting(f"1 {m[1]}")]),
    (
        r"(?:for |(?:stop|end)(?:s|ping|ing)? after )?(\d{1,6}) (?:times|runs|occurrences)"
        "(?: in (?:all|total)| total)?",
        lambda m: [Count(int(m[1]))],
    ),
    ("from now on|until further notice|forever|indefinitely", lambda m: [Every()]),
    (rf"(?:every|all)(?= \D| \d+(?:st|nd|rd|th|:\d\d| [ap]m| (?:of )?{MONTH}))", lambda m: [Every()]),
    ("once", lambda m: [Once()]),
    ("except", lambda m: [Except()]),
    ("[,;]|and", lambda m: [Joint()]),
    (r"[-/](?= \D| \d+(?::| [ap]m))", lambda m: [Joint(words=",")]),
    (
        rf"(?:on|the|of|in|during|throughout|at(?= (?:the )?weekend))"
        rf"(?= \D| \d+(?:st|nd|rd|th| (?:of )?{MONTH}))",
        lambda m: [],
    ),
    (_POLITE, lambda m: []),
)
