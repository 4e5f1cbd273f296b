"""Registering servers, on the page and through the API."""

import json
import re

import pytest
from playwright.sync_api import expect

from core.catalog import actions
from core.catalog.agents import find_agent
from core.catalog.mcp_actions import save_server
from core.catalog.mcp_models import McpServer
from core.catalog.mcp_servers import headers_of
from core.catalog.sources import AGENT
from core.lib.errors import Refused
from tests.catalog.definitions import agent_text, load_agent, write
from tests.mcp_servers.hosting import KEY, Hosted
from tests.own_tools.test_tool_files import TIDES
from tests.support.browser import check_accessible, screenshots, sign_in

ALL, ONE = "/api/mcp-servers/", "/api/mcp-servers/tracker/"


def test_an_agent_is_usable_once_its_server_is_registered(db, helpdesk):
    with pytest.raises(Refused, match="no MCP server named 'tracker'\\. An admin"):
        find_agent("helpdesk")
    save_server("trackers", command="serve")
    with pytest.raises(Refused, match="Did you mean 'trackers'"):
        find_agent("helpdesk")
    save_server("Tracker", command="serve")
    assert find_agent("helpdesk").mcp == ("tracker",)


def test_the_manuals_first_example_can_be_saved_as_it_is(db, home, settings):
    save_server("tracker", command="serve")
    example = re.search(r"```markdown\n(.*?)```", (settings.BASE_DIR / "docs/mcp.md").read_text(), re.DOTALL)
    agent = actions.save(AGENT, example[1])
    assert (agent.mcp, agent.problems, agent.unusable) == (("tracker",), (), "")


def test_a_network_that_nothing_can_use_is_a_warning(admin_web, home):
    McpServer.objects.create(name="far", url="http://localhost/mcp")
    save_server("near", command="serve")
    write(home / "tools/tides.py", TIDES)
    for extra in ("tools: [bash]", "tools: [tides]", "mcp: [far, near]"):
        assert load_agent(home, agent_text(f"network: [a.example]\n{extra}")).setting_problems == ()
    for extra in ("", "mcp: [far]", "tools: [web_scrape]"):
        agent = load_agent(home, agent_text(f"network: [a.example]\n{extra}"))
        assert [(each.line, each.is_error) for each in agent.setting_problems] == [(4, False)]
        assert agent.unusable == ""
    assert "Nothing here uses" in admin_web.get("/agents/writer/").text


def test_a_program_that_the_sandbox_lacks_is_saved_with_a_warning(admin_web, admin_api, settings):
    settings.AGENT_BASE = ""
    pasted = json.dumps({"tracker": {"command": "npx", "args": ["-y", "tracker"]}, "a": {"command": "a"}})
    told = admin_web.post("/settings/mcp/paste/", {"text": pasted}, follow=True).text
    assert "Saved tracker. The sandbox has no &#x27;npx&#x27;." in told
    listed = admin_web.get("/settings/mcp/").text
    assert listed.count("Program missing") == listed.count("add it as a remote server") == 1
    assert "packages: [tracker]" in admin_api.put(ONE, {"command": "uvx tracker"}).json()["warning"]
    settings.AGENT_BASE = "my-base"
    assert admin_api.get(ONE).json()["warning"] == ""


def test_the_api_from_adding_to_removing(admin_api, hosted, helpdesk):
    added = admin_api.post(ALL, {"name": "Tracker", "url": hosted.url, "credential": "wrong-one"})
    assert (added.status_code, "turned the credential down" in added.json()["problem"]) == (201, True)
    assert "already" in admin_api.post(ALL, {"name": "tracker", "command": "serve"}).json()["name"][0]
    saved = admin_api.put(ONE, {"url": hosted.url, "credential": f' "Bearer {KEY}"\n'}).json()
    assert (saved["problem"], saved["has_credential"], saved["agents"]) == ("", True, ["helpdesk"])
    assert saved["tools"][0] == {"name": "issues.create", "description": "File an issue."}
    assert admin_api.put(ONE, {"url": hosted.url, "credential": "a-slip"}).status_code == 400
    assert admin_api.put(ONE, saved | {"timeout_seconds": 5}).json()["problem"] == ""
    assert KEY not in admin_api.get(ALL).text + str(McpServer.objects.values().get())
    hosted.stop()
    assert "cannot be reached" in admin_api.post(f"{ONE}test/").json()["problem"]
    assert [admin_api.delete(ONE).status_code for _ in range(2)] == [204, 404]


def test_a_credential_stays_with_its_host_and_header(admin_api):
    with Hosted(header=("x-api-key", KEY)) as first, Hosted(header=None) as second:
        assert not save_server("tracker", url=first.url, credential=KEY, header="X-API-Key:").problem
        assert not save_server("tracker", url=f"{first.url}?team=a").problem
        assert "again" in admin_api.put(ONE, {"url": first.url, "header": "X-Other"}).json()["credential"][0]
        assert "credential" in admin_api.put(ONE, {"url": f"{first.url}", "credential": "é"}).json()
        moved = admin_api.put(ONE, {"url": second.url, "header": "X-API-Key"}).json()
        assert (moved["problem"], moved["has_credential"]) == ("", False)
        assert not any(KEY in str(request.headers) for request in second.requests)


def test_a_credential_that_cannot_be_unsealed_says_so(admin_api, hosted, settings):
    save_server("tracker", url=hosted.url, credential=KEY)
    settings.SECRET_KEY = "another"
    assert "enter the credential again in Settings → MCP" in admin_api.get(ONE).json()["problem"]
    assert not save_server("tracker", url=hosted.url, credential=KEY).problem


def test_json_adds_all_of_its_servers_or_none(admin_api, admin_web, hosted):
    headers = {"Authorization": f"Bearer {KEY}", "X-Readonly": "true"}
    servers = {
        "My Tracker": {"type": "http", "url": hosted.url, "headers": headers},
        "clock": {"command": "a"},
    }
    broken = json.dumps({"mcpServers": servers | {"bad": {"url": "ftp://files"}}})
    refused = admin_web.post("/settings/mcp/paste/", {"text": broken}).text
    assert "In &#x27;bad&#x27;: Enter an address" in refused and KEY not in refused
    assert not McpServer.objects.exists()
    added = admin_api.post(f"{ALL}_import/", {"mcpServers": servers}).json()
    assert [(each["name"], each["problem"]) for each in added] == [("my-tracker", ""), ("clock", "")]
    assert headers_of(McpServer.objects.get(name="my-tracker")) == headers
    assert "already" in admin_api.post(f"{ALL}_import/", {"mcpServers": servers}).json()["detail"]


def test_the_form_saves_a_server_and_no_page_holds_its_credential(admin_web, hosted):
    typed = {"name": "tracker", "url": hosted.url, "credential": KEY}
    refused = admin_web.post("/settings/mcp/add/", typed | {"timeout_seconds": 0}).text
    saved = admin_web.post("/settings/mcp/add/", typed, follow=True).text
    assert "from 1 to 3,600" in refused and "It answers, with 7 tools." in saved
    assert KEY not in refused + saved + admin_web.get("/settings/mcp/tracker/edit/").text
    cleared = {"url": hosted.url, "remove_credential": "on"}
    assert "wants a credential" in admin_web.post("/settings/mcp/tracker/edit/", cleared, follow=True).text
    assert not McpServer.objects.get().sealed_key


def test_only_admins(web, api):
    save_server("tracker", command="serve")
    pages = ["add/", "add-stdio/", "paste/", "tracker/edit/", "tracker/test/", "tracker/remove/"]
    refused = [web.post(f"/settings/mcp/{page}", {"name": "a", "command": "b"}) for page in pages]
    refused += [web.get("/settings/mcp/"), api.get(ALL), api.delete(ONE), api.post(f"{ALL}_import/", {})]
    assert {each.status_code for each in refused} == {403}
    assert "/settings/mcp/" not in web.get("/settings/").text


@pytest.mark.long
def test_the_tab_in_a_browser(page, other, hosted, helpdesk):
    def look(name):
        check_accessible(page)
        screenshots(page, f"mcp-{name}")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    sign_in(page, other)
    page.goto("/settings/mcp/")
    screenshots(page, "mcp-empty")
    page.get_by_role("link", name="Add server").click()
    page.get_by_label("Name", exact=True).fill("1 tracker")
    page.get_by_label("Address").fill(hosted.url.removeprefix("http://"))
    page.get_by_label("Credential").fill(KEY)
    press("Test and save")
    expect(page.get_by_text("Choose a name such as tracker")).to_be_visible()
    look("remote")
    page.get_by_label("Name", exact=True).fill("tracker")
    press("Test and save")
    expect(page.get_by_text("Saved tracker. It answers, with 7 tools.")).to_be_visible(timeout=30_000)

    page.goto("/settings/mcp/paste/")
    servers = {"clock": {"command": "python", "args": ["/data/my clock.py"], "env": {"ZONE": "a # b"}}}
    text = json.dumps({"mcpServers": servers | {"wiki": {"url": hosted.url}}})
    page.get_by_label("JSON").fill(text[:-1])
    press("Test and save")
    expect(page.get_by_text("This is not JSON at line 1")).to_be_visible()
    expect(page.get_by_label("JSON")).to_have_value(text[:-1])
    page.get_by_label("JSON").fill(text)
    press("Test and save")
    press("Test tracker")
    expect(page.get_by_text("How often this session has called <b>this</b>.")).to_be_visible(timeout=30_000)
    expect(page.get_by_text("Used by helpdesk")).to_be_visible()
    look("list")

    page.get_by_label("Manage clock").click()
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_text("The agent can read these")).to_be_visible()
    screenshots(page, "mcp-stdio")
    press("Save")
    expect(page.get_by_text("Saved clock.")).to_be_visible()
    clock = McpServer.objects.get(name="clock")
    assert (clock.command, clock.env) == (["python", "/data/my clock.py"], {"ZONE": "a # b"})
    page.get_by_label("Manage tracker").click()
    press("Remove")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Removed tracker.")).to_be_visible()
