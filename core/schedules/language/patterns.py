"""The pieces of the grammar, as regular expressions over `words.spelt` text. None captures."""

from core.schedules.language.words import DAYS, MONTHS

END = r"(?= |$)"
TO = r"(?:to|-|through|until)"
AND = r"(?:and|,|/)"
UNIT = r"(?:day|week|month|quarter|year)"
DAY_PART = r"(?:morning|afternoon|evening|night)"
WEEKDAY = f"(?:{'|'.join(DAYS)})"
MONTH = f"(?:{'|'.join(MONTHS)})"
YEAR = r"(?:19|2\d)\d\d(?! (?:am|pm|hour))"
ORDINAL = r"\d{1,3}(?:st|nd|rd|th)"


def several(item: str, joint: str = AND) -> str:
    return f"{item}{END}(?: {joint} {item}{END})*"


AMOUNT = r"(?:\d{1,6}(?:\.\d\d?)?|an?)"
LENGTH = rf"{AMOUNT} (?:minute|hour|{UNIT})(?: (?:and )?\d{{1,4}} (?:minute|hour|day))*"

_DIGITS = r"(?:(?:\d\d?[:.]\d\d(?::00)?|\d{3,4})(?: hour)?|\d\d?)"
_OFFSET = (
    r"(?:(?:half|quarter|\d\d?(?: minute)?) (?:past|after)|(?:quarter|\d\d? minute) (?:to|before)"
    rf"|(?<=at )(?:5|10|20|25) to)(?! \d+ (?:of )?{MONTH})"
)
TIME = (
    rf"(?:{_OFFSET} )?(?:noon|midnight|{_DIGITS}(?: oclock)?(?: [ap]m)?){END}"
    rf"(?! (?:minute|hour|times|past){END})"
)

# A number that is not the start of a time or a length.
NUMBER = rf"\d\d?{END}(?! (?:am|pm|oclock|minute|hour|times|past|{UNIT}){END})"
MONTH_DAY = rf"(?:{ORDINAL}(?! (?:{WEEKDAY}|weekday|last))|{NUMBER})"
_IN_YEAR = f"(?:(?: ,)? {YEAR}| (?:this|next) year)?"
DATE = (
    rf"(?:{WEEKDAY} (?:, )?)?(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[-./]\d\d?[-./]\d{{4}}|\d\d?/\d\d?(?:/\d\d)?"
    rf"|(?:the )?{MONTH_DAY} (?:of )?{MONTH}{_IN_YEAR}|{MONTH} (?:the )?{MONTH_DAY}{_IN_YEAR})"
)
NEAR = (
    rf"(?:today|yesterday|(?:the )?day after tomorrow|tomorrow"
    rf"|(?:this coming|this|next|(?:the )?coming) {WEEKDAY}"
    rf"|(?:this|next) (?:weekend|{UNIT})|in {LENGTH}(?: time)?|{LENGTH} from (?:now|today))"
)
_STRETCH = f"(?:{MONTH}(?: {YEAR})?|{YEAR})"
# Whatever a schedule may start or end on.
DAY = (
    rf"(?:{DATE}|{NEAR}|now|{WEEKDAY}|the {ORDINAL}(?! of)|{_STRETCH}"
    rf"|(?:the )?(?:end|start|beginning) of (?:(?:the |this |next )?{UNIT}|{_STRETCH}))"
)
