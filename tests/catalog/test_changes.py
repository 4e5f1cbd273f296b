"""Saving and deleting, through the pages' routes."""

import pytest

from core.catalog.agents import find_agent
from core.catalog.sources import AGENT, SKILL, digest, source_of
from core.runs.models import Run
from tests.catalog.definitions import agent_text, skill_text, write


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def test_a_new_name_renames_the_file(as_admin, home):
    source = agent_text(name="scribe")
    as_admin.post("/agents/_new/", {"source": "\ufeff" + source.replace("\n", "\r\n")})
    assert (home / "agents" / "scribe.md").read_bytes() == source.encode()
    answer = as_admin.post("/agents/scribe/", {"source": agent_text(name="poet")}).json()
    assert answer["next"] == "/agents/poet/"
    assert files(home / "agents") == ["poet.md"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (agent_text("tools: [bsh]"), "Line 4: Unknown tool 'bsh'. Did you mean 'bash'?"),
        (agent_text(name="generalist"), "Line 2: The name 'generalist' is taken"),
        (agent_text(name="../up"), "cannot be a name"),
        (agent_text(name="x" * 300), "cannot be a name"),
        ("Just a prompt.", "Line 1: The file must begin with frontmatter"),
        (agent_text() + "é" * 140_000, "over the limit of 256 KB"),
    ],
    ids=["tool", "taken", "path", "long-name", "no-frontmatter", "too-big"],
)
def test_an_error_is_named_and_the_file_stays(as_admin, home, source, cause):
    path = write(home / "agents" / "writer.md", agent_text())
    response = as_admin.post("/agents/writer/", {"source": source})
    assert response.status_code == 400
    assert cause in response.json()["detail"]
    assert 'class="notice bad"' in as_admin.post("/agents/writer/preview/", {"source": source}).text
    assert (files(home), path.read_text()) == (["agents/writer.md"], agent_text())


def test_a_change_on_disk_is_not_overwritten_unasked(as_admin, home):
    path = write(home / "agents" / "writer.md", agent_text() + "From the disk.")
    sent = {"source": agent_text() + "Mine.", "based_on": digest(agent_text())}
    response = as_admin.post("/agents/writer/", sent)
    assert response.status_code == 409
    assert path.read_text().endswith("From the disk.")
    as_admin.post("/agents/writer/", sent | {"based_on": response.json()["based_on"]})
    assert path.read_text().endswith("Mine.")


def test_a_bundled_skill_is_copied_with_its_files_and_comes_back(as_admin, home):
    bundled = SKILL.find("csv-profile")
    source = source_of(bundled)
    as_admin.post("/skills/csv-profile/", {"source": source + "Be brief."})
    mine = SKILL.find("csv-profile")
    assert (mine.path.parent, len(mine.files)) == (home / "skills" / "csv-profile", len(bundled.files))
    assert (source_of(mine), source_of(bundled)) == (source + "Be brief.", source)
    for _ in range(2):
        as_admin.post("/skills/csv-profile/delete/")
        assert SKILL.find("csv-profile").bundled


def test_each_of_two_files_with_one_name_can_be_mended(as_admin, home):
    for name in ("writer.md", "writer copy.md"):
        write(home / "agents" / name, agent_text())
    address = "/agents/writer/?file=writer+copy.md"
    assert f'href="{address}"' in as_admin.get("/agents/").text
    as_admin.post(address, {"source": agent_text(name="poet")})
    assert [find_agent(name).path.name for name in ("writer", "poet")] == ["writer.md", "poet.md"]


@pytest.mark.parametrize("kind", [AGENT, SKILL], ids=["agent", "skill"])
@pytest.mark.parametrize("name", ["Über 50% #1?", "caf\udce9"], ids=["symbols", "latin-1"])
def test_a_broken_file_with_any_name_is_listed_and_opens(as_admin, kind, name):
    write(kind.path_for(name), b"---\ndescription: caf\xe9\n---\n")
    listing = as_admin.get(f"/{kind.plural}/")
    assert ":2</span> This is not UTF-8 text" in listing.text
    (broken,) = (entry for entry in listing.context["entries"] if entry.it.unusable)
    assert "This is not UTF-8 text" in as_admin.get(broken.url).text


def test_a_skill_shows_its_own_files_only(web, home):
    write(home / "skills" / "maps" / "SKILL.md", skill_text())
    write(home / "skills" / "maps" / "ink" / "a#b.txt", "<b>black</b>")
    write(home / "skills" / "maps" / "logo.png", b"\x89PNG\0")
    assert "&lt;b&gt;black" in web.get("/skills/maps/file/", {"path": "ink/a#b.txt"}).text
    assert "No preview" in web.get("/skills/maps/file/", {"path": "logo.png"}).text
    assert web.get("/skills/maps/file/", {"path": "../maps/logo.png"}).status_code == 404


def test_a_user_reads_and_tries_but_changes_nothing(web, api, home):
    write(home / "agents" / "writer.md", agent_text())
    assert "Write well." in web.get("/agents/writer/").text
    for address in ("agents/_new", "agents/writer", "agents/writer/delete", "skills/_new", "skills/_upload"):
        assert web.post(f"/{address}/", {"source": agent_text(name="poet")}).status_code == 403
    assert api.put("/api/agents/writer/", {"text": agent_text(name="poet")}).status_code == 403
    assert files(home) == ["agents/writer.md"]
    assert api.post("/api/agents/writer/try/", {"task": "Write."}).json()["kind"] == "trial"


@pytest.mark.parametrize(
    ("extra", "task", "cause"), [("", " ", "The task is empty"), ("model: gpt-5", "Go.", "OPENAI_API_KEY")]
)
def test_a_trial_that_cannot_start_leaves_no_run(web, home, extra, task, cause):
    write(home / "agents" / "writer.md", agent_text(extra))
    assert cause in web.post("/agents/writer/try/", {"task": task}).json()["detail"]
    assert not Run.objects.exists()
