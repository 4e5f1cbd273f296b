from core.triggers import actions
from core.triggers.models import Hook

SLUG = "5" * 32


def add(owner, briefing, run, text):
    """One row of each of this feature's models, for the tests of access and of the admin."""
    hook = actions.set_hook(briefing)
    Hook.objects.update(slug=SLUG)
    hook.calls.create(key=text, identity="1", digest="d" * 64, size=1, outcome="launched", run=run)
    watch = actions.set_watch(briefing, "command", target=f"echo {text} | sort --unique")
    watch.checks.create(by_hand=True, outcome="changed", detail=text, seen=text, changes=text)
