from django.utils import timezone

from core.deliveries import lookout, outbox
from core.deliveries.models import Delivery
from core.deliveries.sender import attempt


def sweep():
    """All that the sweep would do now, on this thread, which sees the test's transaction."""
    lookout.look(timezone.now())
    while delivery := outbox.claim("local", lookout.why_not):
        outbox.record(delivery, attempt(delivery))


def states():
    return list(Delivery.objects.order_by("id").values_list("state", flat=True))
