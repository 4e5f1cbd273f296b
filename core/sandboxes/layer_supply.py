"""Layers for this host's queue, built in threads of their own so that the queue goes on meanwhile."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from core.lib import db, events
from core.runs import specialists
from core.runs.actions import show_activity
from core.runs.models import AgentRun
from core.sandboxes import layers
from core.sandboxes.base import Sandbox, SandboxError, Unreachable
from core.sandboxes.layers import Layer, Needs

# After this a layer is marked as used again, and a skill that was left out is tried again.
TRUST_SECONDS = 600
TIDY_SECONDS = 3600
# Long enough to find a layer that is already built.
GLANCE_SECONDS = 0.1
INSTALLING = "Installing packages"

log = logging.getLogger(__name__)


class Order(threading.Thread):
    def __init__(self, sandbox: Callable[[], Sandbox], needs: Needs, meanwhile: Layer | None) -> None:
        super().__init__(name="layer", daemon=True)
        self._sandbox = sandbox
        self.needs = needs
        self.layer = meanwhile
        self.is_building = False
        self.failure = ""
        self.expires = float("inf")

    def run(self) -> None:
        try:
            self.layer = layers.ensure(self._sandbox(), self.needs, self._progress)
        except Unreachable as silence:  # which is no fault of the packages
            log.warning("A layer will be tried again: %s", silence)
            self.expires = time.monotonic() + 1
            return
        except Exception as error:  # Whatever it is, nobody may be left waiting.
            log.warning("A layer was not built: %s", error, exc_info=not isinstance(error, SandboxError))
            self.layer, self.failure = None, str(error) or repr(error)
        else:
            self.expires = time.monotonic() + TRUST_SECONDS
            for skill, cause in self.layer.left_out.items():
                log.warning("Agents run without the requirements of the skill %s: %s", skill, cause)
        # Without the wake-up, the queue is looked at again within a second.
        with suppress(*db.DATABASE_AWAY), db.borrowed():
            events.announce(events.HOSTS)

    def _progress(self, text: str) -> None:
        log.info("%s", text)
        self.is_building = True


class Supply:
    """For the thread that places."""

    def __init__(self, sandbox: Callable[[], Sandbox]) -> None:
        self._sandbox = sandbox
        self._orders: dict[Needs, Order] = {}
        self._tidy_at = time.monotonic() + TRUST_SECONDS

    def ready(self, needs: Needs) -> str | None:
        """The layer's name, or None until it is built."""
        if not needs.everything:
            return ""
        order = self._orders.get(needs)
        if order is None or time.monotonic() > order.expires:
            # Nobody waits a second time for a skill's packages that have failed once.
            meanwhile = order.layer if order and order.layer and order.layer.left_out else None
            order = self._orders[needs] = Order(self._sandbox, needs, meanwhile)
            order.start()
            order.join(GLANCE_SECONDS)
        return order.layer.name if order.layer else None

    def sort_out(self, queued: Sequence[AgentRun]) -> dict[AgentRun, str]:
        """Those that can start, with their layers. The rest stay pending, so no clock runs, or they fail."""
        failed = {needs: order.failure for needs, order in self._orders.items() if order.failure}
        for needs in failed:
            del self._orders[needs]  # The next that needs it tries again.
        startable = {}
        for each in queued:
            needs = Needs.of(each.definition)
            if needs in failed:
                specialists.fail(each, failed[needs])
            elif (name := self.ready(needs)) is not None:
                startable[each] = name
                if each.activity.startswith(INSTALLING):
                    show_activity(each.run_id, each.handle, "")
            elif self._orders[needs].is_building and not each.activity.startswith(INSTALLING):
                show_activity(each.run_id, each.handle, f"{INSTALLING}: {', '.join(needs.everything)}")
        return startable

    def doubt(self, name: str) -> None:
        """A sandbox with this layer did not start. Someone may have removed the layer."""
        for order in list(self._orders.values()):
            if name and order.layer and order.layer.name == name:
                order.layer, order.expires = None, 0

    def tidy(self) -> None:
        if time.monotonic() > self._tidy_at:
            self._tidy_at = time.monotonic() + TIDY_SECONDS
            threading.Thread(target=layers.remove_unused, args=[self._sandbox()], daemon=True).start()
