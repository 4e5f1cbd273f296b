from core.memory import actions
from core.memory.models import MemoryCall, Scope


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    actions.remember(Scope(owner.pk, "generalist", briefing.pk), text, text, run_id=run.pk)
    MemoryCall.objects.create(run=run, handle="generalist-1", key="first", answer=text)
