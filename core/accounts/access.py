"""Who a name or a secret stands for, and what of the accounts a user may see."""

import hashlib
from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils import timezone

from core.accounts.models import ApiToken, SignInLink, User
from core.lib.errors import Refused
from core.lib.fields import storable

ADMINS_ONLY = "Only an admin may do this. Ask one to do it, or to make you an admin."


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@cache
def time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def find_user(name: str) -> User | None:
    """In any case of letters, since phones capitalize the first."""
    alike = list(User.objects.filter(username__iexact=storable(name)).order_by("id"))
    return next((user for user in alike if user.username == name), alike[0] if alike else None)


def user_named(name: str) -> User:
    user = find_user(name)
    if user is None:
        raise Refused(f"There is no user named {name!r}. Invite users in Settings.")
    if not user.is_active:
        raise Refused(f"The user {name!r} is deactivated.")
    return user


def user_from_header(authorization: str) -> User | None:
    """The active user whose API token an `Authorization: Token …` header holds. Notes the token's use."""
    match authorization.split():
        case [scheme, secret] if scheme.lower() == "token":
            tokens = ApiToken.objects.filter(digest=digest(secret), user__is_active=True)
            if token := tokens.select_related("user").first():
                now = timezone.now()
                stale = ApiToken.objects.exclude(last_used_at__gt=now - timedelta(minutes=1))
                stale.filter(pk=token.pk).update(last_used_at=now)
                return token.user
    return None


def live_link(secret: str) -> SignInLink | None:
    links = SignInLink.objects.filter(expires_at__gt=timezone.now(), user__is_active=True)
    return links.filter(digest=digest(secret)).select_related("user").first()


def tokens_of(user: User) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(user=user).order_by("-id")


def require_admin(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied(ADMINS_ONLY)


def users_for(admin: User) -> QuerySet[User]:
    require_admin(admin)
    return User.objects.order_by("-is_active", "username")
