"""Who a name or a secret stands for."""

import hashlib

from core.accounts.models import ApiToken, User
from core.lib.errors import Refused
from core.lib.fields import storable


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def user_named(name: str) -> User:
    user = User.objects.filter(username=storable(name)).first()
    if user is None:
        raise Refused(f"There is no user named {name!r}. Add users in the admin, at /admin/.")
    if not user.is_active:
        raise Refused(f"The user {name!r} is deactivated.")
    return user


def user_from_header(authorization: str) -> User | None:
    """The active user whose API token an `Authorization: Token …` header holds."""
    match authorization.split():
        case [scheme, secret] if scheme.lower() == "token":
            tokens = ApiToken.objects.filter(digest=digest(secret), user__is_active=True)
            token = tokens.select_related("user").first()
            return token.user if token else None
    return None
