import random
from datetime import UTC, datetime, timedelta

from core.sandboxes.plan import SPARE_LIFE, Queued, Slot, decide

NOW = datetime(2030, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def slot(owner=1, run=1, fit="a", age=timedelta(), **facts):
    return Slot(None, owner, run, fit, NOW - age, **facts)


def queued(owner=1, run=1, fit="a", **facts):
    return Queued(None, owner, run, fit, **facts)


def plan(slots, queue, limit, served=None):
    return decide(NOW, slots, queue, limit=limit, patience=MINUTE, served=served or {})


def owners(decided):
    return [each.owner for each, _ in decided.place]


def test_a_long_queue_of_one_user_does_not_hold_up_another():
    assert owners(plan([slot(1), slot(1)], [queued(1)] * 20 + [queued(2), queued(2)], 5)) == [2, 2, 1]


def test_with_one_slot_users_take_turns():
    assert owners(plan([], [queued(1), queued(2)], 1, served={1: 20, 2: 10})) == [2]


def test_a_spare_serves_only_a_fresh_specialist_of_its_run_and_mounts():
    spare = slot(spare=True)
    queue = [queued(run=2), queued(fit="b"), queued(fresh=False), queued(), queued()]
    assert [given for _, given in plan([spare], queue, 9).place] == [None, None, None, spare, None]


def test_spares_give_way_first_and_then_whoever_has_waited_longest():
    spare = slot(run=9, spare=True)
    recent, old = slot(blocked_at=NOW), slot(blocked_at=NOW - MINUTE / 2)
    decided = plan([recent, old, spare], [queued(), queued()], 3)
    assert (decided.retire, decided.suspend, len(decided.place)) == ([spare], [old], 2)


def test_idle_sandboxes_expire():
    stale = [slot(spare=True, age=SPARE_LIFE + MINUTE), slot(spare=True, run_waits=True)]
    waiting = slot(blocked_at=NOW - MINUTE)
    decided = plan([*stale, waiting, slot(spare=True), slot(blocked_at=NOW), slot(age=99 * MINUTE)], [], 9)
    assert (decided.retire, decided.suspend, decided.room) == (stale, [waiting], 6)


def test_the_limit_holds_and_no_room_is_wasted():
    chance = random.Random(1)
    for _ in range(500):
        limit = chance.randint(1, 6)
        kinds = chance.choices([{}, {"spare": True}, {"blocked_at": NOW}], k=chance.randint(0, limit))
        slots = [slot(chance.randrange(3), chance.randrange(2), **kind) for kind in kinds]
        queue = [queued(chance.randrange(3), chance.randrange(2)) for _ in range(chance.randrange(8))]
        decided = plan(slots, queue, limit)
        taken = [spare for _, spare in decided.place if spare]
        started = len(decided.place) - len(taken)
        assert len(slots) - len(decided.retire) - len(decided.suspend) + started == limit - decided.room
        assert decided.room >= 0 and len({*taken, *decided.retire}) == len(taken) + len(decided.retire)
        assert len(decided.place) == min(len(queue), limit - kinds.count({}))
