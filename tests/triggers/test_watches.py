import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from core.briefings.actions import adjust
from core.deliveries.actions import save_channel
from core.deliveries.models import Delivery
from core.files.access import user_folder
from core.files.runs import run_folder
from core.lib import db
from core.llm.models import ModelCall
from core.runs.actions import cancel, fail, follow_up, launch, resume
from core.runs.models import Run
from core.runs.specialists import dispatch
from core.schedules import firing
from core.schedules.models import Schedule, Slot
from core.tasks.sweep import Sweep
from core.triggers import actions, checks, commands, launching, lookouts
from core.triggers.models import WatchCheck
from tests.egress.sites import answer
from tests.schedules.clock import next_of, scheduled
from tests.triggers.calling import given
from tests.web.fixtures import complete


@pytest.fixture
def news(owner):
    return scheduled(owner, "* * * * *")


@pytest.fixture
def show(site, news):
    def put(text):
        site.pages["/"] = answer(f"<h1>Prices</h1><p>{text}</p>".encode(), Content_Type="text/html")

    put("Apples 3")
    actions.set_watch(news, "url", target=site.url)
    return put


@pytest.fixture
def inbox(owner, news):
    folder = user_folder(owner.pk) / "inbox"
    folder.mkdir()
    actions.set_watch(news, "folder", target="inbox/", ignore="*.tmp")
    return folder


def fire(briefing):
    firing.tick(next_of(briefing), checks.begin)
    return briefing.slots.first()


def look():
    for check in checks.owed():
        checks.carry_out(check.pk)


def turn(briefing):
    slot = fire(briefing)
    look()
    slot.refresh_from_db()
    return slot


def test_only_a_change_launches(web, news, show):
    assert "baseline" in turn(news).detail
    show("<b>Apples</b>\n 3<script>track(7)</script>")
    assert turn(news).outcome == "unchanged"
    assert not Run.objects.exists()
    assert web.get("/schedules/").text.count('data-state="unchanged"') == 2

    show("Apples 4")
    run = turn(news).run
    assert (run.started_by, WatchCheck.objects.first().run) == ("watch", run)
    assert given(run.pk, "changes") == b" Prices\n-Apples 3\n+Apples 4\n"
    assert given(run.pk, "now") == b"Prices\nApples 4\n"
    complete(run, "Dearer.")
    assert turn(news).outcome == "unchanged"


@pytest.mark.parametrize("hindrance", ["refused", "paused", "busy", "queued", "crash"])
def test_a_change_waits_until_a_run_has_it(clock, news, show, hindrance, monkeypatch):
    turn(news)
    show("Apples 4")
    slot = fire(news)
    if hindrance == "crash":
        real = launching.launch
        monkeypatch.setattr(launching, "launch", lambda *args: real(*args) and exit())
        with pytest.raises(SystemExit):
            look()
        monkeypatch.setattr(launching, "launch", real)
        assert not Run.objects.exists()
    else:
        values = {"refused": {"coordinator_model": "gpt-5"}, "paused": {"is_active": False}}
        adjust(
            news, **values.get(hindrance, {"schedule_overlap": "skip" if hindrance == "busy" else "queue"})
        )
        busy = hindrance not in values and launch(news)
        look()
        slot.refresh_from_db()
        assert slot.outcome == {"refused": "failed", "queued": "queued"}.get(hindrance, "skipped")
        assert "the change is kept" in WatchCheck.objects.first().detail
        clock.shift(120)
        adjust(news, coordinator_model="", is_active=True)
        if busy:
            complete(busy, "Done.")
    turn(news)
    assert b"+Apples 4" in given(Run.objects.get(started_by="watch").pk, "changes")


def test_a_run_that_fails_does_not_use_up_its_change(news, inbox):
    turn(news)
    (inbox / "first").touch()
    fail(turn(news).run_id, "The provider is down.")
    run = turn(news).run
    assert given(run.pk, "changes") == b"added\t/data/inbox/first\n"
    fail(run.pk, "The provider is down.")
    (inbox / "second").touch()
    run = turn(news).run
    assert given(run.pk, "changes") == b"added\t/data/inbox/first\nadded\t/data/inbox/second\n"
    fail(run.pk, "The provider is down.")
    fire(news)
    assert "provider is down" in Schedule.objects.get(next_at=None).paused_why


@pytest.mark.parametrize("way", ["continue", "again", "stop"])
def test_a_change_that_a_person_has_seen_to_is_not_run_twice(news, show, way, monkeypatch):
    def see_to_it(*args):
        monkeypatch.setattr(checks, "_look", real)
        taken_up = launching.again(run) if way == "again" else resume(run.pk)
        cancel(run.pk) if way == "stop" else complete(taken_up, "Done.")
        return real(*args)

    turn(news)
    show("Apples 4")
    run, real = turn(news).run, checks._look
    fail(run.pk, "The provider is down.")
    monkeypatch.setattr(checks, "_look", see_to_it)  # even in the middle of a check
    turn(news)
    look()
    assert news.slots.first().outcome == "unchanged"


def test_a_follow_up_that_fails_brings_no_change_back(news, show):
    turn(news)
    show("Apples 4")
    complete(turn(news).run, "Dearer.")
    run = Run.objects.get()
    follow_up(run)
    fail(run.pk, "The provider is down.")
    assert turn(news).outcome == "unchanged"


def test_three_failed_checks_running_pause_the_schedule(web, site, news, show):
    for is_up in (False, False, True, False, False, False):
        assert next_of(news)
        show("Apples 3") if is_up else site.pages.clear()
        slot = turn(news)
    assert slot.outcome == "failed"
    assert "404" in Schedule.objects.get(next_at=None).paused_why
    assert web.get("/schedules/").text.count('data-state="slot-failed"') == 5


def test_a_check_that_kills_its_worker_is_given_up(news, show):
    fire(news)
    WatchCheck.objects.update(
        tries=checks.MAX_TRIES, holder="elsewhere", held_until=timezone.now() + timedelta(1)
    )
    assert not checks.owed()
    WatchCheck.objects.update(held_until=timezone.now())
    look()
    assert "cut short" in Slot.objects.get(outcome="failed").detail


@pytest.mark.django_db(transaction=True)
def test_a_slow_check_holds_no_lock_and_an_edit_overtakes_it(site, news, show):
    def slow(handler):
        asked.set()
        go_on.wait(30)
        answer(b"Late")(handler)

    asked, go_on, site.pages["/"] = threading.Event(), threading.Event(), slow
    first = fire(news)
    with ThreadPoolExecutor(1) as thread:
        looking = thread.submit(db.borrowed()(look))
        assert asked.wait(30)
        assert "check was still going" in fire(news).detail
        watch = actions.set_watch(news, "url", target=f"{site.url}/other")
        go_on.set()
        looking.result()
    first.refresh_from_db()
    watch.refresh_from_db()
    assert (first.outcome, first.is_open, watch.baseline_at) == ("skipped", False, None)


def test_check_now_shows_a_change_and_leaves_it_for_the_schedule(api, site, news, show, monkeypatch):
    monkeypatch.setattr(checks, "KEPT", 2)
    route = f"/api/watches/{news.pk}/"
    for price in "334":
        show(f"Apples {price}")
        assert api.put(route, {"source": "url", "target": site.url}).status_code == 200
        assert len({api.post(f"{route}checks/").json()["id"] for _ in range(2)}) == 1
        look()
    latest, before = api.get(f"{route}checks/").json()["results"]
    assert (before["outcome"], latest["outcome"], latest["seen"]) == (
        "unchanged",
        "changed",
        "Prices\nApples 4",
    )
    assert "+Apples 4" in latest["changes"] and not Run.objects.exists()
    complete(turn(news).run, "Done.")
    api.delete(route)
    assert fire(news).run.started_by == "schedule"


def test_the_sweep_ends_a_commands_check_with_no_tick(news, monkeypatch):
    monkeypatch.setattr(lookouts, "_submit", lambda key, chore: chore())  # in the test's transaction
    actions.set_watch(news, "command", target="date")
    actions.check_now(news)
    Sweep()._watches()
    complete(Run.objects.get(), "Done.")
    Sweep()._watches()
    assert WatchCheck.objects.get().outcome == "baseline"


def test_the_page_shows_the_latest_sight_and_launches_with_it(web, news, show):
    page, press = f"/briefings/{news.pk}/triggers/", {"do": "watch-launch"}
    assert "check it first" in web.post(page, press, follow=True).text
    actions.check_now(news)
    assert web.get(page).text.count('data-state="checking"') == 1
    look()
    show("Apples 5")
    complete(turn(news).run, "Dearer.")
    assert ">Prices\nApples 5</pre>" in web.get(page).text

    show("Apples 6")
    actions.check_now(news)
    look()
    led_to = web.post(page, press).url
    run = Run.objects.get(started_by="person")
    assert (led_to, given(run.pk, "now")) == (f"/runs/{run.pk}/", b"Prices\nApples 6\n")
    complete(run, "Tried.")
    assert (
        given(turn(news).run_id, "changes") == given(run.pk, "changes") == b" Prices\n-Apples 5\n+Apples 6\n"
    )


def test_a_folder_gives_the_list_of_files(news, inbox, tmp_path):
    for name in ("gone", "grown", "same"):
        (inbox / name).write_text("1")
    turn(news)
    (inbox / "out").symlink_to(tmp_path)
    (inbox / ".DS_Store").touch()
    (inbox / "half.TMP").touch()
    assert turn(news).outcome == "unchanged"
    (inbox / "gone").unlink()
    (inbox / "grown").write_text("12")
    (inbox / "sub").mkdir()
    (inbox / "sub" / "보고서 50%.csv").touch()
    (inbox / "two\nlines").touch()
    assert given(turn(news).run_id, "changes").decode().splitlines() == [
        'added\t"/data/inbox/two\\nlines"',
        "added\t/data/inbox/sub/보고서 50%.csv",
        "changed\t/data/inbox/grown",
        "removed\t/data/inbox/gone",
    ]
    complete(Run.objects.get(), "Done.")
    actions.set_watch(news, "folder", target="/data/inbox/out")
    assert "Links are not followed" in turn(news).detail


def finish_long_ago(run):
    Run.objects.filter(pk=run.pk).update(finished_at=F("finished_at") - timedelta(seconds=5))


def test_a_run_that_writes_to_its_folder_comes_to_rest_and_nothing_is_lost(owner, news, inbox):
    save_channel(owner, "webhook", is_on=True, target="https://example.com/", topics=["failure"])
    turn(news)
    (inbox / "order").touch()
    for made in ("first", "second"):
        run = turn(news).run
        dispatch(run.pk, "work", "generalist", "Write it.")
        (inbox / made).touch()
        complete(run, "Done.")
    assert [turn(news).outcome for _ in range(2)] == ["unchanged"] * 2
    assert "1 file added" in Delivery.objects.get(event="trigger.failed").facts["detail"]
    finish_long_ago(run)
    (inbox / "later").touch()
    run = turn(news).run
    assert given(run.pk, "changes") == b"added\t/data/inbox/later\nadded\t/data/inbox/second\n"
    dispatch(run.pk, "work", "generalist", "File it.")
    (inbox / "later").unlink()
    complete(run, "Filed away.")
    assert turn(news).outcome == "unchanged"


def test_what_comes_during_a_run_that_cannot_write_is_never_held_back(news, inbox):
    turn(news)
    (inbox / "0").touch()
    for number in range(3):
        run = turn(news).run
        assert given(run.pk, "changes") == f"added\t/data/inbox/{number}\n".encode()
        dispatch(run.pk, "work", "analyst", "Read it.")
        (inbox / str(number + 1)).touch()
        complete(run, "Done.")


def test_a_commands_run_is_never_seen_and_is_cleared_away(clock, api, news):
    actions.set_watch(news, "command", target="echo '```'")
    slot = turn(news)
    errand = Run.objects.get()
    ModelCall.objects.create(run=errand, handle="generalist-1", model="literal", cost=0)
    assert api.get("/api/runs/").json()["count"] == api.get("/api/agent-runs/").json()["count"] == 0
    assert api.get(f"/api/runs/{errand.pk}/").status_code == 404
    clock.shift(3600)
    commands.clear_away(timezone.now())
    look()
    slot.refresh_from_db()
    assert "no sandbox in time" in slot.detail and not ModelCall.objects.exists()

    turn(news)
    news.delete()
    for _ in range(2):
        clock.shift(10)
        commands.clear_away(timezone.now())
    assert not Run.objects.exists() and not list(run_folder(errand.pk).parent.iterdir())


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"source": "feed", "target": "x"}, "source"),
        ({"source": "url", "target": "ftp://localhost/x"}, "target"),
        ({"source": "folder", "target": "/data/../12"}, "target"),
        ({"source": "command", "target": "x" * 20_001}, "target"),
        ({"source": "command", "target": "date", "agent": "nobody"}, "agent"),
        ({"source": "folder", "target": "/data", "only": "x\n" * 21}, "only"),
    ],
)
def test_a_faulty_watch_is_refused_and_the_old_one_stays(api, news, inbox, body, field):
    refusal = api.put(f"/api/watches/{news.pk}/", body)
    assert (refusal.status_code, list(refusal.json())) == (400, [field])
    assert api.get(f"/api/watches/{news.pk}/").json()["target"] == "/data/inbox"
