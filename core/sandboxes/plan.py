"""Who gets a sandbox next. A pure function of the clock and the facts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

SPARE_LIFE = timedelta(seconds=120)
# Sandboxes past the limit for conversations, so that the assistant answers on a full host too.
RESERVE = 1


@dataclass(eq=False)
class Slot:
    """A live sandbox on this host."""

    attempt: Any
    owner: int
    run: int
    fit: str
    created_at: datetime
    spare: bool = False
    blocked_at: datetime | None = None
    run_waits: bool = False
    patience: timedelta | None = None  # How long it may wait, if not as long as the rest.


@dataclass(eq=False)
class Queued:
    """A specialist that needs a sandbox. One that has worked before has a folder that no spare mounts."""

    specialist: Any
    owner: int
    run: int
    fit: str
    fresh: bool = True
    urgent: bool = False  # A person is waiting for its answer.


@dataclass
class Plan:
    retire: list[Slot] = field(default_factory=list)
    suspend: list[Slot] = field(default_factory=list)
    place: list[tuple[Queued, Slot | None]] = field(default_factory=list)
    room: int = 0


def decide(
    now: datetime,
    slots: Sequence[Slot],
    queue: Sequence[Queued],
    *,
    limit: int,
    patience: timedelta,
    served: Mapping[int, float],
) -> Plan:
    """`queue` is oldest first. `served` says when each owner last got a sandbox."""
    plan = Plan()
    spares: list[Slot] = []
    idle: list[Slot] = []
    busy: Counter[int] = Counter()
    for slot in slots:
        if slot.spare:
            (plan.retire if slot.run_waits or now - slot.created_at > SPARE_LIFE else spares).append(slot)
        elif slot.blocked_at:
            allowed = patience if slot.patience is None else slot.patience
            (plan.suspend if now - slot.blocked_at >= allowed else idle).append(slot)
        else:
            busy[slot.owner] += 1
    idle.sort(key=lambda slot: slot.blocked_at or now)

    # First who, by fairness alone: the owner with the fewest at work, then the one who has waited longest.
    chosen = []
    for urgent, room in ((True, limit + RESERVE), (False, limit)):
        waiting = [each for each in queue if each.urgent == urgent]
        while waiting and busy.total() < room:
            chosen.append(min(waiting, key=lambda each: (busy[each.owner], served.get(each.owner, 0))))
            waiting.remove(chosen[-1])
            busy[chosen[-1].owner] += 1

    # Then where.
    for each in chosen:
        spare = next((s for s in spares if each.fresh and (s.run, s.fit) == (each.run, each.fit)), None)
        if spare:
            spares.remove(spare)
        plan.place.append((each, spare))

    # Spares give way to real work, and then so do those who only wait: perhaps for someone in this queue.
    plan.room = limit - busy.total() - len(spares) - len(idle)
    while plan.room < 0 and (spares or idle):
        if spares:
            plan.retire.append(spares.pop())
        else:
            plan.suspend.append(idle.pop(0))
        plan.room += 1
    return plan
