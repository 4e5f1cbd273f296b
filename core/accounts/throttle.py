"""A limit on guessing passwords.

Tries count against the name, so that many machines guess no faster than one. A browser in which the user
has signed in before has an allowance of its own, so a stranger who uses up the name's locks nobody out.
"""

import math
from datetime import timedelta

from django.utils import timezone

from core.accounts.access import digest
from core.accounts.models import SignInTry
from core.lib.errors import Refused

WINDOW = timedelta(minutes=15)
PER_NAME = 10
PER_ADDRESS = 50


def begin(name: str, address: str, browser: str = "") -> SignInTry:
    """Counts a try before the password is checked, so that tries made at once cannot all slip through."""
    now = timezone.now()
    SignInTry.objects.filter(created_at__lte=now - WINDOW).delete()
    target = digest(f"browser:{browser}" if browser else f"name:{name.lower()}")
    this = SignInTry.objects.create(target=target, address=target if browser else digest(address))
    others = SignInTry.objects.exclude(pk=this.pk).order_by("-created_at")
    # The tries that must grow old before there is room for another.
    blocking = [
        *others.filter(target=this.target)[PER_NAME - 1 : PER_NAME],
        *others.filter(address=this.address)[PER_ADDRESS - 1 : PER_ADDRESS],
    ]
    if blocking:
        this.delete()  # A refused try does not make the wait longer.
        minutes = math.ceil((max(each.created_at for each in blocking) + WINDOW - now) / timedelta(minutes=1))
        raise Refused(f"Too many tries. Wait {minutes} min, or use a one-time link.")
    return this


def succeed(this: SignInTry) -> None:
    SignInTry.objects.filter(target=this.target).delete()
