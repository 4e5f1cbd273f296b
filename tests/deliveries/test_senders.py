"""Senders on real threads, side by side."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.briefings.models import Briefing
from core.deliveries import lookout, outbox
from core.deliveries.actions import save_channel
from core.deliveries.models import Delivery
from core.deliveries.sender import Sender
from core.lib import db
from tests.deliveries.sweeping import states, sweep
from tests.egress.sites import answer
from tests.web.fixtures import complete, started

pytestmark = pytest.mark.usefixtures("secret")


@pytest.fixture
def theirs(other, receiver):
    save_channel(other, "webhook", is_on=True, target=f"{receiver.url}/theirs")
    return Briefing.objects.create(owner=other, title="Theirs", content="Go.")


@pytest.mark.django_db(transaction=True)
def test_two_senders_send_each_once_and_a_slow_receiver_holds_up_nobody_else(briefing, theirs, receiver):
    released = threading.Event()
    receiver.pages["/hook"] = lambda handler: released.wait() and answer()(handler)
    for each in [briefing] * 3 + [theirs] * 12:
        complete(started(each), "Done.")
    senders = [Sender("one"), Sender("two")]

    def send_until(count):
        def work(sender):
            with db.borrowed():
                while states().count("sent") < count:
                    sender.start_due()

        with ThreadPoolExecutor() as threads:
            list(threads.map(work, senders))

    try:
        send_until(12)
        assert sorted(states()[:3]) == ["pending", "pending", "sending"]
    finally:
        released.set()
    send_until(15)
    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert len(ids) == len(set(ids)) == 15


@pytest.mark.parametrize(("host", "seconds"), [("dead", 0), ("another", outbox.CLAIM.total_seconds())])
def test_what_a_dead_sender_had_claimed_is_sent(clock, run, receiver, host, seconds):
    complete(run, "Done.")
    claimed = outbox.claim("dead", lookout.why_not)
    outbox.recover("another", [])
    outbox.recover("dead", [claimed.pk])
    assert states() == ["sending"]
    clock.shift(seconds)
    outbox.recover(host, [])
    clock.shift(10)
    sweep()
    assert receiver.types == ["run.completed"]
    outbox.record(claimed, outbox.Undelivered("Word from the past.", may_pass=False))
    assert (states(), Delivery.objects.get().attempts) == (["sent"], 2)
