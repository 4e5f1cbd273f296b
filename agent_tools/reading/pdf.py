"""PDF."""

import re
import time
from io import BytesIO

from pypdf import PageObject, PdfReader
from pypdf.errors import PyPdfError

from agent_tools.reading import Unreadable, ranges

SECONDS = 20  # Then the pages so far are given, with where to go on.
LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
NO_TEXT = "[No text on this page: it is blank, or a picture.]"


def read(body: bytes, pages: str = "") -> str:
    try:
        reader = PdfReader(BytesIO(body))
        # Many PDFs are encrypted only to restrict printing, and open with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable("The PDF is encrypted with a password. Ask for a copy without one.")
        count = len(reader.pages)
    except PyPdfError as error:
        raise Unreadable(f"The PDF is damaged ({error}).") from error
    if not count:
        raise Unreadable("The PDF has no pages.")
    wanted, texts, deadline = ranges.chosen(pages, count, "page"), {}, time.monotonic() + SECONDS
    for number in wanted:
        texts[number] = _text(reader.pages[number - 1])
        if time.monotonic() > deadline:
            break
    if len(texts) == count and not any(texts.values()):
        raise Unreadable("The PDF has no text. It is probably a scan, and text in pictures cannot be read.")
    parts = [f"[Page {number} of {count}]\n{text or NO_TEXT}" for number, text in texts.items()]
    if left := wanted[len(texts) :]:
        parts.append(f'[Stopped here to save time. Go on with pages="{left[0]}-{left[-1]}".]')
    return "\n\n".join(parts)


def _text(page: PageObject) -> str:
    try:
        text = page.extract_text()
    except Exception as error:  # noqa: BLE001 - a bad font or stream raises anything, and spoils only its page
        return f"[This page is damaged and could not be read ({error}).]"
    return re.sub(r"(?<![ \t])[ \t]+\n", "\n", text.translate(LIGATURES)).strip()
