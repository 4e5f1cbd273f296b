"""A stream renders outside any request, so no time zone is active there."""

from contextlib import AbstractContextManager

from django.conf import settings
from django.utils import timezone

from core.accounts.access import time_zones


def in_zone(name: str) -> AbstractContextManager[None]:
    return timezone.override(name if name in time_zones() else settings.TIME_ZONE)
