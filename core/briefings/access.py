from django.db.models import QuerySet

from core.accounts.models import User
from core.briefings.models import Briefing


def briefings_of(user: User) -> QuerySet[Briefing]:
    return Briefing.objects.filter(owner=user)
