"""Excel's number formats: decimals, thousands, leading zeros, percent, currencies and units."""

import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

BUILT_IN = {
    **{"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"},
    **dict.fromkeys(["5", "6", "37", "38", "41", "42"], "#,##0"),
    **dict.fromkeys(["7", "8", "39", "40", "43", "44"], "#,##0.00"),
}
TOKEN = re.compile(
    r"""
    "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^-\]]*)[^\]]*\]
    | [_*]. | \[[A-Za-z]+\d*\]                # padding and colours
    | (?P<digits>[#0][#0,]*(?<!,)(?:\.[#0]*)?) | (?P<sign>.)
    """,
    re.X | re.S,
)


def formatted(number: float, code: str) -> str:
    """A format that is not one of those, such as a fraction or a scale, gives the plain number."""
    exact = Decimal(f"{number:.15g}")  # Excel's own precision, which hides the error of 0.1 + 0.2.
    plain = f"{exact + 0:f}" if not exact or 1e-9 < abs(number) < 1e21 else f"{number:.15g}"
    tokens = list(TOKEN.finditer(code.partition(";")[0])) if code else []
    digits = [token["digits"] for token in tokens if token["digits"]]
    signs = "".join(token["sign"] or "" for token in tokens)
    if len(digits) != 1 or re.search(r"[,./?\[@Ee]", signs) or "e" in plain or not exact.is_finite():
        return plain
    whole, _, decimals = digits[0].partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        text = f"{abs(exact) * 100 ** signs.count('%'):{',' * (',' in whole)}.{len(decimals)}f}"
    before, _, after = text.partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    figure = (before if "," in whole else before.zfill(whole.count("0"))) + f".{after}" * bool(after)
    shown = "".join(
        figure if token["digits"] else token[token.lastgroup] if token.lastgroup else "" for token in tokens
    )
    # Brackets or red for a loss would be easy to miss.
    return "-" * (number < 0 and bool(text.strip("0.,"))) + shown.strip()
