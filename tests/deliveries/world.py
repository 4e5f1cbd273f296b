from django.utils import timezone

from core.catalog.model_store import seal
from core.deliveries.channels.webhook import new_secret
from core.deliveries.models import Channel, Event


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    target = f"https://hooks.test/{text.replace(' ', '/')}/7f3a9c1e5b2d"
    channel = Channel.objects.create(
        owner=owner, kind="webhook", is_on=True, target=target, sealed_key=seal(new_secret())
    )
    failed = {"state": "failed", "detail": text, "due_at": timezone.now(), "finished_at": timezone.now()}
    channel.deliveries.create(
        event=Event.FAILED, key="1", run=run, title=text, facts={"text": text}, **failed
    )
