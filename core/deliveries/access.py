"""Channels and deliveries, as far as a user may see them."""

from django.db.models import QuerySet

from core.accounts.models import User
from core.deliveries.models import UNSEEN_FAILURE, Channel, Delivery


def channel_of(user: User, kind: str) -> Channel:
    """One that was never saved is off."""
    return Channel.objects.filter(owner=user, kind=kind).first() or Channel(owner=user, kind=kind)


def deliveries_of(user: User) -> QuerySet[Delivery]:
    """The newest first."""
    return Delivery.objects.filter(channel__owner=user).listed()


def unseen_failures(user: User) -> QuerySet[Delivery]:
    return deliveries_of(user).filter(UNSEEN_FAILURE)
