"""Webhooks and watches, as far as a user may see them."""

from django.db.models import QuerySet

from core.accounts.models import User
from core.catalog import model_store
from core.lib.errors import Refused
from core.triggers.models import Hook, HookCall, Watch, WatchCheck


def hooks_of(user: User) -> QuerySet[Hook]:
    return Hook.objects.filter(briefing__owner=user)


def calls_of(user: User, briefing_id: int) -> QuerySet[HookCall]:
    return HookCall.objects.filter(hook__briefing__owner=user, hook__briefing=briefing_id)


def watches_of(user: User) -> QuerySet[Watch]:
    return Watch.objects.filter(briefing__owner=user).defer("baseline", "earlier")


def checks_of(user: User, briefing_id: int) -> QuerySet[WatchCheck]:
    return WatchCheck.objects.filter(watch__briefing__owner=user, watch__briefing=briefing_id)


def secret_of(hook: Hook) -> str:
    """Empty if the webhook is off, or the installation's secret key has changed."""
    try:
        return model_store.unseal(hook.sealed_key, "secret", str(hook), "Triggers")
    except Refused:
        return ""
