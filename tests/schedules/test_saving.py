"""What saving a briefing does to its schedule."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from core.accounts.actions import save_profile
from core.briefings import actions
from core.briefings.models import Briefing
from core.schedules.models import Schedule
from tests.schedules.clock import at, next_of, scheduled
from tests.web.fixtures import web_client


def test_the_api_schedules_pauses_and_clears(api, owner, clock):
    save_profile(owner, time_zone="Europe/Berlin")
    typed = {"title": "News", "content": "Go.", "schedule_text": " every  weekday at 9am "}
    made = api.post("/api/briefings/", typed).json()
    assert (made["schedule_text"], made["next_run_at"]) == ("every weekday at 9am", "2027-03-02T08:00:00Z")
    assert "Europe/Berlin" in made["schedule_description"]

    def next_after(**values):
        return api.patch(f"/api/briefings/{made['id']}/", values).json()["next_run_at"]

    assert next_after(is_active=False) is None
    assert next_after(is_active=True) == made["next_run_at"]
    assert next_after(is_archived=True) is None
    assert next_after(is_archived=False, schedule_text="0 12 * * *") == "2027-03-01T11:00:00Z"
    assert next_after(schedule_text="") is None
    assert not Schedule.objects.exists()


def test_a_schedule_that_is_not_understood_saves_nothing(owner, clock):
    briefing = scheduled(owner, "every day at 9am")
    with pytest.raises(ValidationError) as refusal:
        actions.change(briefing, {"title": "Renamed", "schedule_text": "every day at zebra"})
    assert "zebra" in refusal.value.message_dict["schedule_text"][0]
    assert (Briefing.objects.get().title, next_of(briefing)) == (briefing.title, at("03-01 09:00"))


@pytest.mark.parametrize("text", ["in 3 hours", "every other monday at 9am", "tomorrow at 7am"])
def test_other_saves_leave_it_as_it_is_even_when_its_time_has_passed(owner, clock, text):
    briefing = scheduled(owner, text)
    before = list(Schedule.objects.values())
    clock.shift(timedelta(days=8))
    save_profile(owner, time_zone="Asia/Tokyo")
    actions.change(briefing, {"content": "More.", "schedule_text": text})
    assert list(Schedule.objects.values()) == before


def test_resuming_does_not_catch_up(owner, clock):
    daily, once = scheduled(owner, "every day at 9am"), scheduled(owner, "tomorrow at 7am")
    for active in (False, True):
        for briefing in (daily, once):
            actions.change(briefing, {"is_active": active})
        clock.shift(timedelta(days=3))
    assert (next_of(daily), next_of(once)) == (at("03-04 09:00"), None)


def test_a_copy_is_not_scheduled_and_deleting_stops_it(owner, clock):
    briefing = scheduled(owner, "every day at 9am")
    actions.duplicate(briefing)
    actions.delete(briefing)
    assert not Schedule.objects.exists()


def test_the_admin_schedules_in_the_owners_zone_and_shows_faults(owner, other, clock):
    save_profile(owner, time_zone="America/New_York")
    admin, typed = web_client(other), {"owner": owner.pk, "title": "News", "is_active": "on"}
    refused = admin.post("/admin/core/briefing/add/", typed | {"schedule_text": "at zebra"})
    assert "zebra" in refused.context["adminform"].form.errors["schedule_text"][0]
    admin.post("/admin/core/briefing/add/", typed | {"schedule_text": "every day at 9am"})
    assert next_of(Briefing.objects.get()) == at("03-01 14:00")
    assert "America/New_York" in admin.get("/admin/core/schedule/").text
