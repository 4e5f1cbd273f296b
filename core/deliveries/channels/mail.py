"""E-mail, through the server in Django's mail settings."""

import re
import smtplib
from contextlib import suppress
from email.header import Header
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.validators import validate_email
from django.template.loader import render_to_string
from django.utils.html import escape

from core.catalog.problems import quoted
from core.deliveries import news
from core.deliveries.models import Channel, Delivery, Event
from core.deliveries.outbox import Undelivered
from core.lib.errors import Refused

NOT_SET_UP = (
    "Mail is not set up. Whoever runs Readyroom sets EMAIL_HOST and DEFAULT_FROM_EMAIL in .env, with "
    "EMAIL_PORT, EMAIL_HOST_USER and EMAIL_HOST_PASSWORD if the server needs them, and starts it again."
)
UNFINISHED = "The run failed, so do not rely on its last report, which follows."


def why_unusable() -> str:
    if not settings.EMAIL_HOST:
        return NOT_SET_UP
    if "@" not in parseaddr(sender := settings.DEFAULT_FROM_EMAIL)[1]:
        return f"DEFAULT_FROM_EMAIL is {quoted(sender)}. It must be an address, such as room@example.com."
    return ""


def read_target(written: str) -> str:
    """Also as a mail program copies it, with a name in front."""
    address = parseaddr(written)[1] if written.count("@") == 1 and written.endswith(">") else written
    try:
        validate_email(address)
    except ValidationError:
        raise Refused(f"{quoted(written)} is not one e-mail address.") from None
    return address


def check(channel: Channel) -> None:
    if why := why_unusable():
        raise Refused(why)
    if not _recipient(channel):
        raise Refused("There is no address to send to. Give one, or add one to your profile.")


def send(delivery: Delivery) -> None:
    message, connection = _compose(delivery), get_connection()
    try:
        connection.open()
        connection.send_messages([message])
    except smtplib.SMTPRecipientsRefused as refusal:
        raise _answered(*next(iter(refusal.recipients.values()))) from refusal
    except smtplib.SMTPAuthenticationError as refusal:
        advice = " Check EMAIL_HOST_USER and EMAIL_HOST_PASSWORD."
        raise _answered(refusal.smtp_code, refusal.smtp_error, advice) from refusal
    except smtplib.SMTPResponseException as refusal:
        raise _answered(refusal.smtp_code, refusal.smtp_error) from refusal
    except smtplib.SMTPNotSupportedError as error:
        raise Refused(f"{error} Check EMAIL_PORT, EMAIL_USE_TLS and EMAIL_HOST_USER.") from error
    except OSError as error:
        server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
        why = f"The mail server {server} could not be reached: {error.strerror or error}."
        raise Undelivered(why, may_pass=True) from error
    finally:
        with suppress(OSError):  # A mail that was accepted is sent, however the goodbye goes.
            connection.close()


def _answered(code: int, words: bytes | str, advice: str = "") -> Undelivered:
    said = words.decode(errors="replace") if isinstance(words, bytes) else words
    return Undelivered(f"The mail server answered “{code} {said:.300}”.{advice}", may_pass=code < 500)


def _recipient(channel: Channel) -> str:
    return channel.target or channel.owner.email


def _compose(delivery: Delivery) -> EmailMultiAlternatives:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2].encode("idna").decode()
    headers = {
        "Message-ID": f"<{delivery.uid.hex}@{domain}>",
        "Auto-Submitted": "auto-generated",  # so that nobody's out-of-office answers it
    }
    context: dict[str, Any] = news.content(delivery) | {
        "label": delivery.get_event_display(),
        "event": delivery.event,
        "caption": UNFINISHED if delivery.event == Event.FAILED else "",
        "settings_url": news.link_to(news.SETTINGS_PATH),
    }
    text, page = (render_to_string(f"deliveries/mail.{form}", context) for form in ("txt", "html"))
    # A link to one of Readyroom's pages leads nowhere from a mail without its host.
    html = re.sub(r'(?<=<a href=")/(?!/)', lambda _: escape(news.link_to("/")), page)
    message = EmailMultiAlternatives(
        _subject(delivery.summary), text, to=[_recipient(delivery.channel)], headers=headers
    )
    message.attach_alternative(html, "text/html")
    return message


def _subject(summary: str) -> str:
    line = " ".join("".join(" " if each < " " or each == "\x7f" else each for each in summary).split())
    # Left as it is, a reader would decode what only looks like an encoded word.
    return " ".join(Header(line, "utf-8").encode().split()) if "=?" in line else line
