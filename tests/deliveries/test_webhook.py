"""Signing, and what comes of each answer."""

import ssl
import threading
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from core.deliveries import outbox
from core.deliveries.access import channel_of
from core.deliveries.actions import dismiss, retry, rotate_secret, save_channel, send_test
from core.deliveries.channels import webhook
from core.deliveries.models import Delivery
from core.egress import transport
from tests.deliveries.receivers import Receiver, is_signed
from tests.deliveries.sweeping import states, sweep
from tests.egress.sites import answer, certificate_for
from tests.web.fixtures import complete, started

pytestmark = pytest.mark.usefixtures("clock", "secret")


def after(run):
    complete(run, "Done.")
    sweep()
    return Delivery.objects.first()


def test_the_signature_is_that_of_the_standards_test_vector():
    secret = webhook.PREFIX + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
    made = webhook.signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", b'{"test": 2432232314}')
    assert made == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_report_arrives_signed(owner, run, receiver, secret):
    complete(run, "Zwölf 🎉\0")
    sweep()
    (request,) = receiver.requests
    assert (request.method, request.target) == ("POST", "/hook")
    assert request.headers["Content-Type"] == "application/json"
    assert is_signed(request, secret) and not is_signed(request, webhook.new_secret())
    assert receiver.events[0] == {
        "type": "run.completed",
        "timestamp": "2027-03-01T08:30:00+00:00",
        "data": {
            **{"summary": "Report: Count the orders", "title": "Count the orders", "run": run.pk},
            **{"url": f"https://room.example/runs/{run.pk}/", "briefing": run.briefing_id, "detail": ""},
            **{"text": "Zwölf 🎉\ufffd", "is_cut": False, "warnings": [], "message": None},
        },
    }
    assert secret[6:] not in channel_of(owner, "webhook").sealed_key


def test_it_is_tried_for_about_a_day_under_one_id_and_then_by_hand(run, receiver, clock, secret):
    receiver.otherwise, began = answer(status=503), timezone.now()
    delivery = after(run)
    while delivery.state == "pending":
        tries = len(receiver.requests)
        for moment, more in ((delivery.due_at - timedelta(seconds=1), 0), (delivery.due_at, 1)):
            clock.move_to(moment)
            sweep()
            assert len(receiver.requests) == tries + more
        delivery.refresh_from_db()
    assert (delivery.state, delivery.attempts) == ("failed", 11)
    assert timedelta(hours=23) < delivery.finished_at - began < timedelta(hours=25)

    receiver.otherwise = answer()
    retry(delivery)
    sweep()
    assert states() == ["sent"]
    assert len({(each.headers["webhook-id"], each.body) for each in receiver.requests}) == 1
    assert receiver.requests[-1].headers["webhook-timestamp"] == str(int(timezone.now().timestamp()))
    assert all(is_signed(each, secret) for each in receiver.requests)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("Mon, 01 Mar 2027 09:30:00 GMT", 3600), ("0", 10), ("soon", 10), ("9" * 30, 86400)],
)
def test_retry_after_holds_all_that_waits(briefing, receiver, header, seconds):
    receiver.otherwise = answer(status=429, Retry_After=header)
    complete(started(briefing), "One.")
    after(started(briefing))
    assert {each.due_at - timezone.now() for each in Delivery.objects.all()} == {timedelta(seconds=seconds)}
    assert len(receiver.requests) == (1 if seconds > 10 else 2)


@pytest.mark.parametrize(
    ("status", "state"),
    [(202, "sent"), (302, "failed"), (401, "failed"), (410, "failed"), (408, "pending"), (500, "pending")],
)
def test_each_answer_has_its_outcome(owner, run, receiver, status, state):
    receiver.otherwise = answer(status=status, Location=f"{receiver.url}/elsewhere")
    delivery = after(run)
    assert (delivery.state, len(receiver.requests)) == (state, 1)
    assert state == "sent" or f"HTTP {status}" in delivery.detail
    assert channel_of(owner, "webhook").is_on == (status != 410)


def test_an_answers_body_is_not_waited_for(run, receiver):
    receiver.otherwise = answer(b"o", Content_Length=2**40)
    assert after(run).state == "sent"


def test_a_receiver_that_is_silent_or_hangs_up_is_tried_again(briefing, receiver, monkeypatch):
    receiver.otherwise = lambda handler: None
    assert "broke off" in after(started(briefing)).detail
    monkeypatch.setattr(webhook, "SECONDS", 0.3)
    over = threading.Event()
    receiver.otherwise = lambda handler: over.wait()
    try:
        assert "did not answer within" in after(started(briefing)).detail
    finally:
        over.set()
    assert states() == ["pending", "pending"]


def test_a_private_address_is_refused_unless_the_operator_allows_it(run, receiver, settings):
    settings.PRIVATE_HOSTS = []
    delivery = after(run)
    assert (delivery.state, receiver.connections) == ("failed", 0)
    assert f"adds localhost:{receiver.port} to READYROOM_PRIVATE_HOSTS" in delivery.detail


def test_https_with_a_password_in_the_url(owner, run, settings, tmp_path, monkeypatch, clock):
    clock.move_to(time_machine.escape_hatch.time.time())  # OpenSSL reads the real one.
    certificate = certificate_for(tmp_path, "localhost")
    monkeypatch.setattr(transport, "tls", lambda: ssl.create_default_context(cafile=certificate))
    with Receiver(certificate=certificate) as secure:
        settings.PRIVATE_HOSTS = [f"localhost:{secure.port}"]
        save_channel(owner, "webhook", target=f" https://me:p%40ss@localhost:{secure.port}/ü?a=1 ")
        assert after(run).state == "sent"
    (request,) = secure.requests
    assert (request.target, request.headers["Authorization"]) == ("/%C3%BC?a=1", "Basic bWU6cEBzcw==")


def test_an_old_secret_signs_too_for_a_day(owner, briefing, receiver, secret, clock):
    new = rotate_secret(owner)
    for hours, old_signs in ((23, True), (1, False)):
        clock.shift(timedelta(hours=hours))
        after(started(briefing))
        assert is_signed(receiver.requests[-1], new)
        assert is_signed(receiver.requests[-1], secret) == old_signs


def test_a_secret_that_cannot_be_read_is_mended_by_rotating(owner, run, receiver, settings):
    settings.SECRET_KEY = "another"
    delivery = after(run)
    assert (delivery.state, "Rotate the secret" in delivery.detail) == ("failed", True)
    new = rotate_secret(owner)
    retry(delivery)
    sweep()
    assert is_signed(receiver.requests[0], new)


def test_a_corrected_url_is_tried_at_once(owner, run, receiver):
    receiver.pages["/hook"] = answer(status=502)
    after(run)
    save_channel(owner, "webhook", target=f"{receiver.url}/right")
    sweep()
    assert (receiver.requests[-1].target, states()) == ("/right", ["sent"])


def test_a_test_is_tried_once_even_while_the_channel_is_off(owner, receiver):
    receiver.otherwise = answer(status=503)
    save_channel(owner, "webhook", is_on=False)
    assert send_test(owner, "webhook") == send_test(owner, "webhook")
    sweep()
    assert (receiver.types, states()) == (["test"], ["failed"])


def test_pruning_keeps_what_is_owed_and_failures_that_nobody_saw(owner, briefing, receiver, clock):
    for status in (200, 404, 500):
        receiver.otherwise = answer(status=status)
        after(started(briefing))
    for days, left in ((29, ["sent", "failed", "pending"]), (2, ["failed", "pending"])):
        clock.shift(timedelta(days=days))
        outbox.prune(timezone.now())
        assert states() == left
    dismiss(owner, Delivery.objects.all())
    outbox.prune(timezone.now())
    assert states() == ["pending"]
