from django.http import HttpRequest

from core.accounts.models import User


class SignedIn(HttpRequest):
    """What a view gets unless it is marked `login_not_required`."""

    user: User
