"""What the agent pages show of an agent's abilities."""

import pytest
from playwright.sync_api import expect

from tests.catalog.definitions import agent_text, skill_text, write
from tests.own_tools.test_tool_files import TIDES
from tests.support.browser import check_accessible, page, screenshots, sign_in  # noqa: F401
from tests.web.fixtures import api, other, owner, web  # noqa: F401

PILOT = "tools: [bash, tides]\nmemory: true\nnetwork: [git.example.com]\npackages: [pandas>=2,<3]"


@pytest.fixture(autouse=True)
def pilot(home):
    write(home / "tools/tides.py", TIDES)
    write(home / "agents/pilot.md", agent_text(PILOT, "pilot"))


def test_the_list_the_preview_and_the_api_name_them(web, api):  # noqa: F811
    listed = "bash, tides · Memory · Network: git.example.com · Packages: pandas&lt;3,&gt;=2"
    assert listed in web.get("/agents/").text
    preview = web.post(
        "/agents/pilot/preview/", {"source": agent_text(f"{PILOT}\nmcp: tracker", "pilot")}
    ).text
    for name in ("tides", "tracker", "git.example.com", "pandas&lt;3,&gt;=2"):
        assert f"<code>{name}</code>" in preview
    shown = api.get("/api/agents/pilot/").json()
    assert [shown[key] for key in ("tools", "own_tools", "network", "mcp", "packages")] == [
        *(["bash"], ["tides"], ["git.example.com"], [], ["pandas<3,>=2"])
    ]


@pytest.mark.long
def test_faults_in_other_files_show_with_file_and_line(page, other, home):  # noqa: F811
    write(home / "tools/charts.py", TIDES.replace("-> str:", "-> str"))
    write(home / "agents/mate.md", agent_text("tools: [charts]", "mate"))
    write(home / "skills/maps/SKILL.md", skill_text())
    write(home / "skills/maps/requirements.txt", "pillow\n-e .\n")
    sign_in(page, other)
    for path, text in {
        "agents": "tools/charts.py:4 This is not valid Python",
        "agents/mate": "tools/charts.py:4 This is not valid Python",
        "agents/pilot": "Remembers from run to run",
        "skills/maps": "skills/maps/requirements.txt:2 Agents run without this skill's packages",
    }.items():
        page.goto(f"/{path}/")
        expect(page.locator("main")).to_contain_text(text)
        check_accessible(page)
        screenshots(page, f"abilities-{path.replace('/', '-')}")
