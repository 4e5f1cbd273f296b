"""Plain text, JSON and CSV, which a model reads best as they are."""

from email.message import Message

from bs4.dammit import UnicodeDammit


def read(body: bytes, content_type: str = "", *, html: bool = False) -> str:
    header = Message()
    header["Content-Type"] = content_type
    decoded = UnicodeDammit(
        body,
        user_encodings=["utf-8", header.get_content_charset("utf-8")],
        is_html=html,
        smart_quotes_to="xml" if html else None,  # Pages that say Latin-1 use Windows' € and dashes.
    )
    return (decoded.unicode_markup or "").replace("\r\n", "\n")
