import pytest

from core.briefings import actions
from core.briefings.models import Briefing
from core.runs.actions import launch


def history(briefing):
    return list(briefing.versions.values_list("number", "content", "restored_from"))


def test_only_a_change_makes_a_version(briefing):
    actions.change(briefing, {"content": "One\nTwo"})
    actions.change(briefing, {"content": "\ufeffOne\r\nTwo", "title": " Count  the orders "})
    actions.change(briefing, {"is_active": False})
    assert history(briefing) == [(2, "One\nTwo", None), (1, "@generalist Count them.", None)]


def test_a_run_keeps_the_version_it_ran(web, briefing):
    run = launch(briefing)
    actions.change(briefing, {"title": "Other", "content": "Something else."})
    run.refresh_from_db()
    assert (run.briefing_version, run.title, run.content) == (
        1,
        "Count the orders",
        "@generalist Count them.",
    )
    link = f'href="/runs/{run.pk}/"'
    assert link in web.get(f"/briefings/{briefing.pk}/versions/1/").text
    assert link not in web.get(f"/briefings/{briefing.pk}/versions/2/").text


def test_restoring_keeps_the_versions_in_between(api, briefing):
    actions.change(briefing, {"content": "Second."})
    restored = api.post(f"/api/briefings/{briefing.pk}/restore/", {"version": 1}).json()
    assert (restored["version"], restored["content"]) == (3, briefing.content)
    assert history(briefing) == [(3, briefing.content, 1), (2, "Second.", None), (1, briefing.content, None)]
    listed = api.get(f"/api/briefings/{briefing.pk}/versions/").json()["results"]
    assert [each["number"] for each in listed] == [3, 2, 1]


def test_an_edit_of_an_older_version_is_refused(api, briefing):
    actions.change(briefing, {"content": "Theirs."})
    response = api.patch(f"/api/briefings/{briefing.pk}/", {"content": "Mine.", "version": 1})
    assert response.status_code == 409
    assert Briefing.objects.get().content == "Theirs."


@pytest.mark.parametrize(
    ("address", "gone", "new"),
    [("2/", "one", "two"), ("1/?view=newest", "one", "three"), ("3/", "two", "three")],
)
def test_a_version_is_compared_with_the_one_before_or_the_newest(web, owner, address, gone, new):
    briefing = actions.save(Briefing(owner=owner, title="T", content="one"))
    for content in ("two", "three"):
        actions.change(briefing, {"content": content})
    html = web.get(f"/briefings/{briefing.pk}/versions/{address}").text
    assert f'<td class="removed">{gone}</td>' in html
    assert f'<td class="added">{new}</td>' in html


def test_a_copy_has_a_history_of_its_own_and_a_title_that_fits(briefing):
    copy = actions.duplicate(actions.change(briefing, {"title": "x" * 200}))
    assert (copy.title, copy.version) == ("x" * 193 + " (copy)", 1)
    assert history(copy) == [(1, briefing.content, None)]
