import pytest
from playwright.sync_api import expect

from core.egress import actions
from core.egress.access import refusals
from core.egress.errors import Blocked
from core.web.runs import fingerprints
from tests.runs.conftest import start
from tests.support.browser import PHONE, check_accessible, screenshots

UNLISTED = "It is not among the hosts that this agent's shell may reach."


def refuse(attempt, host):
    remedy = f"To allow it, add {host} to the network list in generalist's file."
    actions.record_refusal(attempt, "shell", Blocked(f"{host}:443", UNLISTED, remedy))


def test_a_refused_fetch_is_told_and_recorded_once_and_a_sites_own_error_is_not(sandbox, private, public):
    sandbox.grant(tools=["web_scrape"])
    told = [sandbox.call("fetch", url=url).text for url in (private.url, f"{private.url}/again", public.url)]
    (kept,) = refusals(sandbox.attempt.run_id)
    assert (kept.handle, kept.way, kept.host) == ("generalist-1", "fetch", f"localhost:{private.port}")
    assert told[:2] == [f"Refused {kept.host}. {kept.cause} {kept.remedy}"] * 2
    assert "404" in told[2]


def test_a_run_keeps_its_latest_and_each_changes_its_fingerprint(specialist, monkeypatch):
    monkeypatch.setattr(actions, "KEPT", 3)
    attempt, seen = start(specialist)[0], set()
    for host in "abcade":
        refuse(attempt, host)
        seen.add(fingerprints.of_runs([attempt.run_id])[attempt.run_id])
    assert [each.host for each in refusals(attempt.run_id)] == ["e:443", "d:443", "a:443"]
    assert len(seen) == 6


@pytest.mark.long
def test_refusals_appear_on_the_open_run_page(page, run, specialist):
    attempt = start(specialist)[0]
    page.goto(f"/runs/{run.pk}/")
    card = page.get_by_role("region", name="Refused connections")
    expect(card).to_have_count(0)
    refuse(attempt, "<img src=x>")
    for text in ("generalist-1, from its shell", "<img src=x>:443", UNLISTED, "add <img src=x> to the"):
        expect(card).to_contain_text(text)
    for host in ("a.example.org", ".".join(["x" * 60] * 3), "git.example.com"):
        refuse(attempt, host)
    card.get_by_text("1 earlier").click()
    remedy = "To allow it, the operator adds wiki.lan:80 to READYROOM_PRIVATE_HOSTS."
    actions.record_refusal(
        attempt, "fetch", Blocked("wiki.lan:80", "Its address is not a public one.", remedy)
    )
    expect(card.locator("li:visible")).to_have_count(5)
    check_accessible(page)
    screenshots(page, "refusals")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
