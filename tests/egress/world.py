from core.egress.models import Refusal


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    Refusal.objects.create(run=run, handle="generalist", way="shell", host=text, cause=text, remedy=text)
