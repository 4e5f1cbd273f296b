"""Mail, over a real SMTP conversation."""

import random
import runpy

import pytest
from django.core.exceptions import ValidationError

import core.config.settings
from core.deliveries.access import channel_of
from core.deliveries.actions import save_channel
from core.deliveries.channels.mail import UNFINISHED
from core.deliveries.models import Delivery
from core.deliveries.news import MAX_TEXT
from core.runs import actions
from core.runs.state import change
from tests.deliveries.receivers import part
from tests.deliveries.sweeping import states, sweep
from tests.web.fixtures import complete, finish, started

pytestmark = pytest.mark.usefixtures("by_mail")

REPORT = """# Zwölf

| Shop | Orders |
|---|--:|
| A & B | **12** |

<script>alert(1)</script> ![pixel](https://tracker.test/p.png) [go](javascript:alert(1))
.
See [the files](/files/) and [the sum](/shared/out.txt)."""


def test_a_report_is_text_and_harmless_html(run, specialist, smtp):
    finish(specialist, "No <b>rows</b>.", "failed")
    complete(run, REPORT)
    sweep()
    (mail,) = smtp.mails
    text, html = part(mail, "plain").replace("\r\n", "\n"), part(mail, "html")
    assert (mail["Subject"], mail["To"]) == ("Report: Count the orders", "owner@example.com")
    assert mail["Message-ID"] == f"<{Delivery.objects.get().uid.hex}@example.com>"
    assert REPORT in text and "generalist-1 failed: No <b>rows</b>." in text
    assert all(f"https://room.example/runs/{run.pk}/" in each for each in (text, html))
    assert '<a href="https://room.example/files/"' in html
    assert f'<a href="https://room.example/runs/{run.pk}/files/?path=shared/out.txt"' in html
    assert '<td align="right"><strong>12</strong></td>' in html
    assert not [each for each in ("<script", "<img", 'href="javascript', "<b>") if each in html]


def test_only_a_failed_runs_report_has_a_caution_before_it(briefing, smtp):
    change(run := started(briefing), coordinator_report="All good.")
    actions.fail(run.pk, "No file.")
    complete(started(briefing), "All good.")
    sweep()
    for kind in ("plain", "html"):
        failed, completed = (part(mail, kind) for mail in smtp.mails)
        assert failed.index(UNFINISHED) < failed.index("All good.") and UNFINISHED not in completed


def test_a_long_report_is_cut_and_says_so(run, smtp):
    complete(run, "é" * (MAX_TEXT + 1))
    sweep()
    assert all("The report goes on" in part(smtp.mails[0], kind) for kind in ("plain", "html"))
    assert max(map(len, smtp.raw[0].split(b"\r\n"))) <= 998


def test_no_title_breaks_a_header(briefing, smtp):
    pieces = [
        "\r\n",
        "\n",
        "Bcc: x@example.com",
        "=?utf-8?q?=0A?=",
        "\u2028",
        "\x85",
        "\x1b",
        "보고서",
        "🎉",
        " ",
        "<b>",
    ]
    chance = random.Random(6)
    titles = ["a" * 200, "🎉" * 200, *pieces, *("".join(chance.choices(pieces, k=9)) for _ in range(12))]
    for title in titles:
        change(run := started(briefing), title=title)
        actions.fail(run.pk, "Broken.")
    sweep()
    for title, mail in zip(titles, smtp.mails, strict=True):
        assert mail["Subject"].split() == f"Failed: {title}".replace("\x1b", " ").split()
        assert mail.keys() == smtp.mails[0].keys() and not mail.defects
        assert "<b>" not in part(mail, "html")
    assert {each for each in smtp.commands if each.startswith("rcpt")} == {"rcpt TO:<owner@example.com>"}


@pytest.mark.parametrize(
    ("verb", "reply", "state"),
    [
        ("RCPT", "550 No such user", "failed"),
        ("RCPT", "450 Greylisted", "pending"),
        ("MAIL", "421 Closing", "pending"),
        ("DATA", "554 Looks like spam", "failed"),
        ("AUTH", "535 Wrong password", "failed"),
        ("QUIT", "500 What?", "sent"),
    ],
)
def test_each_reply_has_its_outcome(run, smtp, settings, verb, reply, state):
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "room", "word"
    smtp.answers[verb] = reply
    complete(run, "Done.")
    sweep()
    assert states() == [state]
    assert state == "sent" or reply in Delivery.objects.get().detail


def test_a_password_is_not_sent_in_the_clear_when_tls_was_asked_for(run, smtp, settings):
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD, settings.EMAIL_USE_TLS = "room", "word", True
    complete(run, "Done.")
    sweep()
    assert "EMAIL_USE_TLS" in Delivery.objects.get(state="failed").detail
    assert not [each for each in smtp.commands if each.startswith("AUTH")]


def test_an_address_is_read_as_people_paste_it(owner):
    for written in (" me@example.com ", "Me <me@example.com>", "<me@example.com>"):
        save_channel(owner, "email", target=written)
        assert channel_of(owner, "email").target == "me@example.com"
    for written in ("me", "a@example.com, B <b@example.com>", "a@example.com\nBcc: b"):
        with pytest.raises(ValidationError, match="not one e-mail address"):
            save_channel(owner, "email", target=written)


@pytest.mark.parametrize(
    ("given", "port", "tls", "ssl"),
    [
        ({}, 25, False, False),
        ({"EMAIL_PORT": "587"}, 587, True, False),
        ({"EMAIL_PORT": "465", "EMAIL_USE_TLS": "True"}, 465, False, True),
        ({"EMAIL_USE_TLS": "yes"}, 587, True, False),
        ({"EMAIL_PORT": "587", "EMAIL_USE_TLS": "0"}, 587, False, False),
    ],
)
def test_the_settings_come_from_the_environment(monkeypatch, given, port, tls, ssl):
    always = {"READYROOM_PUBLIC_URL": "room.example/", "EMAIL_HOST_PASSWORD": "$ecret"}
    for name, value in (always | given).items():
        monkeypatch.setenv(name, value)
    read = runpy.run_path(core.config.settings.__file__)
    assert [read[f"EMAIL_{name}"] for name in ("PORT", "USE_TLS", "USE_SSL")] == [port, tls, ssl]
    assert (read["PUBLIC_URL"], read["EMAIL_HOST_PASSWORD"]) == ("https://room.example", "$ecret")
    assert "room.example" in read["ALLOWED_HOSTS"]
