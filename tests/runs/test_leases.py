from datetime import timedelta

import pytest
from django.utils import timezone

from core.runs import actions, leases
from core.runs.models import Run
from core.runs.state import Ended, change, locked, wake


def wake_up(run):
    with locked(run.pk) as held:
        wake(held)


def test_a_step_is_taken_only_when_one_is_owed(run):
    assert not leases.claim(run.pk)
    wake_up(run)
    assert leases.claim(run.pk)
    leases.release(run.pk)
    assert not leases.claim(run.pk)


def test_a_wake_up_during_a_step_is_not_lost(run):
    wake_up(run)
    leases.claim(run.pk)
    wake_up(run)
    leases.release(run.pk)
    assert leases.is_due(run.pk)


def test_another_hosts_lease_holds_until_it_expires_and_then_shuts_that_host_out(run, settings):
    wake_up(run)
    leases.claim(run.pk)
    first, settings.HOST_NAME = settings.HOST_NAME, "second"
    assert (leases.owed(), leases.claim(run.pk)) == ([], False)
    change(run, held_until=timezone.now() - timedelta(seconds=1))
    assert (leases.owed(), leases.claim(run.pk)) == ([run.pk], True)

    settings.HOST_NAME = first
    with pytest.raises(Ended), leases.held(run.pk):
        pass
    leases.release(run.pk)
    assert Run.objects.get().holder == "second"


def test_a_lease_that_this_host_left_in_a_crash_is_free_at_once(run):
    wake_up(run)
    with leases.in_hand(run.pk) as alone, leases.in_hand(run.pk) as twice:
        leases.claim(run.pk)
        assert (alone, twice, leases.owed()) == (True, False, [])
    assert (leases.owed(), leases.claim(run.pk)) == ([run.pk], True)


def test_a_lease_in_use_is_renewed(run):
    wake_up(run)
    with leases.in_hand(run.pk):
        leases.claim(run.pk)
        change(run, held_until=timezone.now())
        leases.renew()
    assert Run.objects.get().held_until > timezone.now()


def test_a_lost_wake_up_is_owed_unless_the_run_was_stopped(run):
    change(run, due_at=timezone.now() - leases.GRACE)
    assert leases.owed() == [run.pk]
    actions.cancel(run.pk)
    assert (leases.owed(), leases.claim(run.pk)) == ([], False)
