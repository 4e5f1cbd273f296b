import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from core.briefings.models import Briefing
from core.costs.models import DailyTotal
from tests.overview.work import call, ended
from tests.web.fixtures import api_client


def lines(api, **query):
    response = api.get("/api/costs/", query)
    assert response.status_code == 200, response.content
    return [
        (line["name"], line["known_cost"], line["cost"]) for line in response.json() if line["model_calls"]
    ]


def test_past_days_and_today_add_up_in_every_way(api, owner, other, briefing):
    run, earlier = ended(owner, briefing=briefing), timezone.now() - timedelta(days=3)
    call(run, "1.5", earlier)
    call(run, "0.25", earlier, "gpt-4-1")
    call(run, "0.5", handle="gpt-4-12")
    call(ended(owner), None, earlier, "writer-1", "local")
    call(run, "7", earlier - timedelta(days=40))
    call(ended(other), "100")
    today = str(timezone.localdate())
    assert lines(api) == [(str(earlier.date()), 1.75, None), (today, 0.5, 0.5)]
    assert DailyTotal.objects.filter(day=earlier.date()).exists()
    assert lines(api, by="agent") == [("coordinator", 1.5, 1.5), ("gpt-4", 0.75, 0.75), ("writer", 0, None)]
    assert lines(api, by="model") == [("big", 2.25, 2.25), ("local", 0, None)]
    assert lines(api, by="briefing")[0] == (briefing.title, 2.25, 2.25)
    assert lines(api_client(other)) == [(today, 100, 100)]
    briefing.delete()
    assert lines(api, by="briefing") == [("Conversations, trials and deleted briefings", 2.25, None)]


def test_days_follow_the_time_zone_also_after_a_change(api, owner):
    call(ended(owner), "1", datetime(2024, 3, 9, 23, 30, tzinfo=UTC))
    for zone, day in [("", "2024-03-09"), ("Asia/Kolkata", "2024-03-10"), ("America/Lima", "2024-03-09")]:
        owner.time_zone = zone
        owner.save()
        assert lines(api, since="2024-03-01", until="2024-03-31") == [(day, 1, 1)]
        assert lines(api, since=day, until=day, by="model") == [("big", 1, 1)]


def test_the_export_holds_no_formula_and_no_false_zero(web, owner):
    titles = ["=1+1", " @SUM(A1)", "+x", "-x", 'Über "a", b;=2']
    for title in titles:
        call(ended(owner, briefing=Briefing.objects.create(owner=owner, title=title, content="x")), None)
    text = web.get("/costs/export/?by=briefing").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["briefing"] for row in rows} == {*(f"'{title}" for title in titles[:4]), titles[4]}
    assert {row["cost"] for row in rows} == {"unknown"}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=soon", "since"),
        ("by=colour", "colour"),
        ("since=2024-02-02&until=2024-02-01", "ends before"),
        ("since=2001-01-01", "1,100 days"),
        ("until=0001-01-01", "from 2000"),
        ("until=9999-12-31", "to 2999"),
    ],
)
def test_a_bad_period_is_explained(web, api, query, cause):
    for response in (web.get(f"/costs/?{query}"), api.get(f"/api/costs/?{query}")):
        assert response.status_code == 400
        assert cause in response.text
    assert web.get(f"/costs/export/?{query}").status_code == 400
