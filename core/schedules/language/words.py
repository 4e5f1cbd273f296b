"""Brings text as people type it to one spelling: lower-case words and numbers, with one space between."""

import re
import unicodedata

from core.schedules.language.describing import DAY_NAMES, MONTH_NAMES, ordinal

DAYS = [name.lower() for name in DAY_NAMES]
MONTHS = [name.lower() for name in MONTH_NAMES]

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PLACES = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
NUMBERS = {word: n for n, word in enumerate(f"{_ONES} {_TEENS}".split(), 1)}
NUMBERS |= {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
PLACES = {word: n for n, word in enumerate(_PLACES.split(), 1)} | {"thirtieth": 30}


def _any(words: str) -> str:
    return f"(?:{words.replace(' ', '|')})"


_SPELLINGS = {
    "minute": "m min mins minutes mn minuts mintues",
    "hour": "h hr hrs hours",
    "day": "d days",
    "week": "wk wks weeks",
    "month": "months mth mths mos",
    "quarter": "quarters qtr",
    "year": "yr yrs years",
    "seconds": "sec secs",
    "every": "each evry evey",
    "through": "thru",
    "until": "till til untill",
    "tomorrow": "tmrw tmr tomorow tommorow tommorrow",
    "tonight": "tonite",
    "noon": "midday noontime",
    "yearly": "annually annual",
    "weekdays": "workdays",
    "weekday": "workday",
    "morning": "mornings",
    "afternoon": "afternoons",
    "evening": "evenings",
    "night": "nights",
    "other": "alternate alternating",
    "last": "final",
    "except": "excluding excl excepting skipping skip without",
    "and": "& + plus",
    "at": "@",
    "daily": "dialy dayly",
    "tuesday": "tues tu tuseday teusday tusday",
    "wednesday": "weds wendesday wednsday wensday wedensday wendsday",
    "thursday": "thur thurs thrusday thurday thirsday",
    "friday": "firday",
    "saturday": "saterday satuday",
    "february": "febuary",
    "september": "sept",
    ",": "( ) : . ! |",
}
SPELLINGS = {name[:3]: name for name in DAYS + MONTHS}
SPELLINGS |= {other: word for word, others in _SPELLINGS.items() for other in others.split()}

_SHORT_DAYS = {name[:2]: name for name in DAYS}
_SHORT_DAY = _any(" ".join(_SHORT_DAYS))

# Before the text is cut into words.
_TYPED = [
    (r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m"),
    (r"(?<=\d)([ap])\b", r"\1m"),
    (r"\bo'? ?clock\b", "oclock"),
    (r"(?<=[a-z])'s\b", "s"),
    (r"(?<=\d{4}-\d\d-\d\d)t(?=\d)", " at "),
    (
        r"\b(every|each|in|for) (\d+) ?h(?: ?(\d\d)m?)?\b",
        lambda m: f"{m[1]} {m[2]} hour " + (f"{m[3]} minute" if m[3] else ""),
    ),
    (r"(?<![\d.])\b(\d\d?)h(\d\d)?\b(?! from now)", lambda m: f"{m[1]}:{m[2] or '00'}"),
    (r"\bxx:", ":"),
    (r"\b(bi|semi)[- ]", r"\1"),
    (rf"\b({_any(_TENS)}|half|quarter|one|mid|week|month|year|second|next|to|end|of)-(?=[a-z])", r"\1 "),
    (r"(?<=\d)-(?=min|hour|day|week|month|to-)", " "),
    (
        r"\b(mon|tues?|wed|thur?s?|fri|sat|sun|jan|feb|mar|apr|ju[nl]|aug|sept?|oct|nov|dec|mins?|hrs?|excl)\.",
        r"\1",
    ),
    (r"\b((?:every|each|in|for) \d+) ?(mo|w)\b", lambda m: f"{m[1]} {'week' if m[2] == 'w' else 'month'}"),
    (r"\bt[/,]?th\b", "tue, thu"),
    # Alone, some of these are other words.
    (
        rf"\b{_SHORT_DAY}(?:(?: ?[,/&-] ?| and | to | ){_SHORT_DAY})+\b",
        lambda m: re.sub(_SHORT_DAY, lambda day: _SHORT_DAYS[day[0]], m[0]),
    ),
    (r"\bm ?- ?f\b", "mon-fri"),
    (r"\bm[/,]?w[/,]?f\b", "mon, wed, fri"),
    (rf"\b({_any(_TENS)}) ({_any(_ONES)})\b", lambda m: str(NUMBERS[m[1]] + NUMBERS[m[2]])),
    (rf"\b(twenty|thirty) ({_any(_PLACES)})\b", lambda m: ordinal(NUMBERS[m[1]] + PLACES[m[2]])),
    (
        rf"\b({_any(_ONES)}|ten|eleven|twelve) (fifteen|ten|twenty|thirty|forty|fifty|[2-5]\d\b)",
        lambda m: f"{NUMBERS[m[1]]}:{NUMBERS.get(m[2], m[2])}",
    ),
]
_WORD = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([-./])\d\d?\1\d{4}|\d+/\d+(?:/\d+)?"
    r"|(?:\d+|(?<![a-z]))(?::\d+)+|\d*\.\d+|\d+(?:st|nd|rd|th)\b|\d+|[^\W\d_]+|\S",
)
_TO_THE_HOUR = r"([1-9]|[1-5]\d)(?: minute)? (?:to|before)"
# Several words that mean one thing, in the order in which they are replaced.
_PHRASES = [
    (r"everyday", "every day"),
    (r"every single", "every"),
    (r"(business|working|work|week) day", "weekday"),
    (r"(the )?(working|work|business) week|workweek|during the week", "weekdays"),
    (r"week end(s?)", r"weekend\1"),
    (r"week ?nights?", "weekdays night"),
    (r"nightly", "every night"),
    (r"12 (noon|midnight)|12:00 (noon|midnight)", r"\1\2"),
    (r"mid (day|night)", lambda m: "noon" if m[1] == "day" else "midnight"),
    (r"calendar (day|month|quarter|year)", r"\1"),
    (r"(an? )?(hour and a half|1 and a half hour|1 hour and a half)", "90 minute"),
    (r"(\d+) and a half hour", r"\1.5 hour"),
    (r"half hourly", "every 30 minute"),
    (r"quarter hourly", "every 15 minute"),
    (r"(?<!the )(a )?half (an )?hour", "30 minute"),
    (r"(a )?quarter (of an )?hour", "15 minute"),
    (r"a quarter (past|to|after)", r"quarter \1"),
    (f"{_TO_THE_HOUR}(?= (?:the|every) hour)", lambda m: f"{60 - int(m[1])} past"),
    (f"(?:(?<=hour at )|(?<=hourly at )){_TO_THE_HOUR}$", lambda m: f"{60 - int(m[1])} past"),
    (r"semiannual(ly)?|semiyearly|half yearly|every half year", "every 6 month"),
    (r"semimonthly", "twice a month"),
    (
        r"fortnightly|(once )?(a|per|every) fortnight(?! from)(?<!in a fortnight)(?<!for a fortnight)",
        "every 2 week",
    ),
    (r"a fortnight", "2 week"),
    (r"penultimate|next to last", "2nd last"),
    (r"(2nd|3rd|4th|5th) (?:to|-) last", r"\1 last"),
    (r"day before the last day", "2nd last day"),
    (r"(a|\d\d?) week from tomorrow", lambda m: f"in {7 * int(m[1].replace('a', '1')) + 1} day"),
    (r"(month|quarter|year) end", r"end of \1"),
    (r"eom", "end of month"),
    (r"(but|and) not|apart from|other than|but never|except for|not|but(?! only)|never(?= on| in)", "except"),
    (r"christmas eve", "december 24"),
    (r"christmas( day)?", "december 25"),
    (r"new years eve", "december 31"),
    (r"new years( day)?", "january 1"),
    (r"(\d+) x|x (\d+)", r"\1\2 times"),
    (r"twice", "2 times"),
    (r"thrice", "3 times"),
    (r"1 (time|off)", "once"),
    (r"up (to|until)( and including)?|(until|to) and including", "through"),
    (r"as well as|and also|and again|and then|, and", "and"),
    (r"at (about|around)|around", "at"),
    (r"24/7|(a?round|at) the clock|all day( long)?", ""),
    (r"7 day a week|(every day|all day) of the week|all week", "every day"),
]


def tidy(text: str) -> str:
    """Without the differences that cannot be seen, or that a keyboard or a word processor makes."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = "".join(char for char in text if unicodedata.category(char) not in ("Cf", "Mn"))
    text = re.sub("[\u2010-\u2015\u2212]", "-", text).replace("’", "'")
    return " ".join(re.sub('["“”„«»`]', " ", text).split()).strip("'‘.!;, ")


def spelt(text: str) -> str:
    for pattern, replacement in _TYPED:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    text = " ".join(_spelling(found[0]) for found in _WORD.finditer(text))
    for pattern, replacement in _PHRASES:
        text = re.sub(rf"(?<!\S)(?:{pattern})(?!\S)", replacement, text)  # type: ignore[call-overload]
    return " ".join(text.split())


def readable(words: str) -> str:
    """For a message, since `spelt` has no plurals."""
    words = re.sub(r"\b((?!1 )[\d.]+ (?:minute|hour|day|week|month|quarter|year))\b", r"\1s", words)
    return re.sub(r"^2 times (?=a|per|\w+ly$)", "twice ", words)


def _spelling(word: str) -> str:
    if word in NUMBERS:
        return str(NUMBERS[word])
    return ordinal(PLACES[word]) if word in PLACES else SPELLINGS.get(word, word)
