"""Ways in: the first admin, one-time links, passwords and API tokens."""

import itertools
import secrets
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from core.accounts.access import digest
from core.accounts.models import ApiToken, SignInLink, User

LINK_HOURS = 12


def first_admin() -> User:
    """The oldest active admin, made with no password if there is none."""
    admin = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    names = itertools.chain(["admin"], (f"admin{number}" for number in itertools.count(2)))
    # Someone who merely has the name is not promoted.
    while admin is None or not (admin.is_superuser and admin.is_active):
        admin, _ = User.objects.get_or_create(
            username=next(names),
            defaults={"is_superuser": True, "is_staff": True, "password": make_password(None)},
        )
    return admin


def first_sign_in_path() -> str | None:
    """A link for the first admin, for as long as that is their only way in."""
    admin = first_admin()
    return None if admin.has_usable_password() else sign_in_path(admin)


def sign_in_path(user: User) -> str:
    now = timezone.now()
    secret = secrets.token_hex(20)
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(user=user, digest=digest(secret), expires_at=now + timedelta(hours=LINK_HOURS))
    return f"/enter/{secret}/"


def use_link(secret: str) -> User | None:
    links = SignInLink.objects.filter(
        digest=digest(secret), expires_at__gt=timezone.now(), user__is_active=True
    )
    link = links.select_related("user").first()
    # Of two requests at once, only one deletes the row.
    return link.user if link and links.delete()[0] else None


@transaction.atomic
def set_password(user: User, password: str) -> None:
    """Links that are still out, in a terminal or a log, stop working."""
    user.set_password(password)
    user.save(update_fields=["password"])
    SignInLink.objects.filter(user=user).delete()


def new_token(user: User) -> str:
    secret = secrets.token_hex(20)
    ApiToken.objects.create(user=user, digest=digest(secret))
    return secret
