"""What a person does to channels and deliveries. `outbox` has the writes of sending."""

import uuid
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.accounts.models import User
from core.catalog.model_store import seal
from core.deliveries import outbox
from core.deliveries.channels import CARRIERS, webhook
from core.deliveries.models import OWED, TOPICS, UNSEEN_FAILURE, Channel, Delivery, Event, Topic
from core.deliveries.news import Facts
from core.lib.errors import Refused

State = Delivery.State


def _locked(user: User, kind: str) -> Channel:
    return Channel.objects.select_for_update(no_key=True).get_or_create(owner=user, kind=kind)[0]


@transaction.atomic
def save_channel(user: User, kind: str, **fields: Any) -> str:
    """Takes any of is_on, target, topics and overdue_minutes. Returns the secret, if this made one."""
    channel, now = _locked(user, kind), timezone.now()
    wanted, target = set(filter(channel.wants, TOPICS)), channel.target
    for name, value in fields.items():
        setattr(channel, name, value)
    try:
        channel.target = channel.target.strip() and CARRIERS[kind].read_target(channel.target.strip())
    except Refused as refusal:
        raise ValidationError({"target": str(refusal)}) from refusal
    channel.topics = [topic for topic in Topic.values if topic in channel.topics]
    channel.clean_fields()
    if channel.is_on:
        CARRIERS[kind].check(channel)
    wants = set(filter(channel.wants, TOPICS))
    if wants - wanted:
        channel.since = now
    channel.save()

    waiting = channel.deliveries.filter(state=State.PENDING)
    waiting.filter(event__in=wanted - wants).update(
        state=State.DROPPED, detail=outbox.TURNED_OFF, finished_at=now
    )
    if channel.target != target:
        waiting.filter(failures__gt=0).update(due_at=now, failures=0)
    outbox.announce(user.pk)
    needs_secret = kind == Channel.Kind.WEBHOOK and channel.target and not channel.sealed_key
    return rotate_secret(user) if needs_secret else ""


@transaction.atomic
def rotate_secret(user: User) -> str:
    channel, now = _locked(user, Channel.Kind.WEBHOOK), timezone.now()
    secret, replaced = webhook.new_secret(), []
    with suppress(Refused):  # This is the way out for a secret that can no longer be read.
        replaced = webhook.secrets_of(channel, now)[:1]
    channel.sealed_key, channel.rotated_at = seal(" ".join([secret, *replaced])), now
    channel.save()
    return secret


@transaction.atomic
def send_test(user: User, kind: str) -> Delivery:
    """Also to a channel that is off. It is tried once, and one that has yet to end is not doubled."""
    channel = _locked(user, kind)
    CARRIERS[kind].check(channel)
    tests = channel.deliveries.filter(event=Event.TEST)
    if not tests.filter(OWED).exists():
        facts = Facts(detail="Readyroom's notifications reach you here.")
        outbox.owe([channel], Event.TEST, uuid.uuid4(), "Notifications from Readyroom", facts)
    return tests.latest("id")


def retry(delivery: Delivery) -> None:
    """Now, and with a whole day of tries ahead of it again."""
    if not delivery.channel.wants(delivery.event):
        raise Refused("That notification is turned off. Turn it on in Settings, then retry.")
    if delivery.state in (State.SENT, State.DROPPED):
        raise Refused(f"It was {delivery.state}, so there is nothing to retry.")
    unsent = Delivery.objects.filter(pk=delivery.pk, state__in=[State.PENDING, State.FAILED])
    unsent.update(state=State.PENDING, failures=0, due_at=timezone.now(), finished_at=None, dismissed=False)
    outbox.announce(delivery.channel.owner_id)


def dismiss(user: User, deliveries: QuerySet[Delivery]) -> None:
    """Take the failures among them off Home."""
    deliveries.filter(UNSEEN_FAILURE, channel__owner=user).update(dismissed=True)
    outbox.announce(user.pk)
