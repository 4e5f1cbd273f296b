import io
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from deepagents.backends import FilesystemBackend
from deepagents.middleware.skills import SkillsMiddleware
from django.core.management import CommandError, call_command

from core.catalog import snapshots
from core.catalog.skills import MAX_SKILL_BYTES, all_skills, staged_skills
from tests.catalog.definitions import errors, load_skill, skill_text, write

BUNDLED = ["csv-profile", "data-analysis", "market-research"]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def test_deepagents_loads_exactly_what_is_listed(home, caplog):
    extra = "license: MIT: see file\nallowed-tools: [Read, Grep]\nmetadata: {version: 1.10}"
    windows = "\ufeff" + skill_text(extra).replace("maps.", "maps. Note: #1 ink").replace("\n", "\r\n")
    load_skill(home, windows)
    load_skill(home, "---\nname: no\ndescription: |\n  yes\n  ---\n  really\n---", "no")
    load_skill(home, "---\ndescription: Names itself.\n---\n", "u\u0308ber")
    load_skill(home, "oops", "broken")
    middleware = SkillsMiddleware(
        backend=FilesystemBackend(root_dir=staged_skills(), virtual_mode=True), sources=["/"]
    )
    loaded = {skill["name"]: skill for skill in middleware.before_agent({}, None, {})["skills_metadata"]}

    listed = {skill.name: skill.description for skill in all_skills() if not skill.unusable}
    assert list(listed) == sorted([*BUNDLED, "maps", "no", "über"])
    assert {name: skill["description"] for name, skill in loaded.items()} == listed
    maps = loaded["maps"]
    assert (maps["description"], maps["license"]) == ("Draws maps. Note: #1 ink", "MIT: see file")
    assert (maps["allowed_tools"], maps["metadata"]) == (["Read", "Grep"], {"version": "1.10"})
    assert (staged_skills() / "maps/SKILL.md").read_bytes().endswith(b"---\n\nUse ink.\n")
    assert not caplog.records


@pytest.mark.parametrize(
    ("folder", "content", "line", "cause"),
    [
        ("maps", skill_text(name="charts"), 2, "same as the folder's, 'maps'"),
        ("my_maps", skill_text(name="my_maps"), 2, "single hyphens"),
        ("a--b", skill_text(name="a--b"), 2, "single hyphens"),
        ("a" * 65, skill_text(name="a" * 65), 2, "limit is 64"),
        ("maps", skill_text().replace("Draws maps.", ""), 3, "Add a description"),
        ("maps", skill_text().replace("Draws maps.", "x" * 1025), 3, "limit is 1024"),
        ("maps", skill_text("compatibility: " + "x" * 501), 4, "limit is 500"),
    ],
    ids=range(7),
)
def test_a_skill_that_breaks_the_specification_is_listed_but_not_staged(home, folder, content, line, cause):
    [(found_line, message)] = errors(load_skill(home, content, folder))
    assert found_line == line
    assert cause in message
    assert sorted(path.name for path in staged_skills().iterdir()) == BUNDLED


def test_the_users_skill_wins_even_when_broken(home):
    load_skill(home, skill_text(name="csv-profile"), "csv-profile")
    assert files_in(staged_skills() / "csv-profile") == ["SKILL.md"]
    load_skill(home, "oops", "csv-profile")
    assert [skill.bundled for skill in all_skills() if skill.name == "csv-profile"] == [False]
    assert not (staged_skills() / "csv-profile").exists()


def test_only_regular_files_are_staged_and_anyone_can_read_them(home):
    folder = load_skill(home, skill_text()).path.parent
    write(folder / "scripts/draw.sh", "echo hi").chmod(0o700)
    write(folder / "notes.txt", "private").chmod(0o600)
    write(folder / ".env", "KEY=1")
    (folder / "file-link").symlink_to(write(home / "secret/key", "secret"))
    (folder / "folder-link").symlink_to(home / "secret")
    os.mkfifo(folder / "pipe")
    umask = os.umask(0o077)
    try:
        staged = staged_skills()
    finally:
        os.umask(umask)
    modes = {path.name: path.stat().st_mode & 0o777 for path in (staged / "maps").rglob("*")}
    assert modes == {"SKILL.md": 0o644, "notes.txt": 0o644, "scripts": 0o755, "draw.sh": 0o755}
    assert staged.stat().st_mode & 0o777 == 0o755
    (maps,) = (skill for skill in all_skills() if not skill.bundled)
    assert [problem.path.name for problem in maps.problems] == ["file-link", "folder-link", "pipe"]


def test_what_is_no_skill_is_named(home):
    skills = home / "skills"
    write(skills / "README.md", "Mine")
    write(skills / "loose.md", skill_text())
    write(skills / "empty/notes.md", "")
    (skills / "linked").mkdir()
    (skills / "linked/SKILL.md").symlink_to(write(home / "elsewhere.md", skill_text(name="linked")))
    os.truncate(write(load_skill(home, skill_text()).path.parent / "big", ""), MAX_SKILL_BYTES + 1)
    causes = {skill.name: skill.unusable for skill in all_skills() if not skill.bundled}
    expected = {
        "empty": "missing",
        "linked": "not followed",
        "loose.md": "no folder",
        "maps": "limit of 50 MB",
    }
    assert causes.keys() == expected.keys()
    assert all(expected[name] in cause for name, cause in causes.items())


@pytest.mark.parametrize("settle", [0, snapshots.SETTLE_NS], ids=["old files", "fresh files"])
def test_the_path_follows_the_content(home, monkeypatch, settle):
    monkeypatch.setattr(snapshots, "SETTLE_NS", settle)
    script = load_skill(home, skill_text()).path.parent / "draw.sh"
    write(script, "one")
    first = staged_skills()
    assert first.parent == home / "cache/skills"
    write(script, "three")
    assert (staged_skills() / "maps/draw.sh").read_text() == "three"
    assert (first / "maps/draw.sh").read_text() == "one"
    write(script, "one")
    assert staged_skills() == first
    script.chmod(0o755)
    assert staged_skills() != first


def test_snapshots_unused_for_a_week_are_pruned(home):
    staged = []
    for number in range(3):
        load_skill(home, skill_text(f"license: v{number}"))
        staged.append(staged_skills())
    for path, days in zip(staged, [8, 6, 30], strict=True):
        os.utime(path, (0, time.time() - days * 86400))
    write(home / "cache/skills/.scratch/left-by-a-crash", "")
    assert staged_skills() == staged[2]
    assert [path.exists() for path in staged] == [False, True, True]


def test_threads_and_processes_all_get_one_whole_snapshot(home, settings):
    folder = load_skill(home, skill_text()).path.parent
    for number in range(100):
        write(folder / f"{number}.txt", "x")
    code = "from core.catalog.skills import staged_skills as s; print(flush=True); input(); print(s())"
    env = os.environ | {"READYROOM_HOME": str(home), "DJANGO_SETTINGS_MODULE": "core.config.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    other = subprocess.Popen([sys.executable, "-c", code], env=env, cwd=settings.BASE_DIR, **pipes)
    other.stdout.readline()

    def stage(_):
        path = staged_skills()
        return str(path), len(files_in(path / "maps"))

    with ThreadPoolExecutor(6) as pool:
        printed = pool.submit(other.communicate, "\n")
        assert set(pool.map(stage, range(5))) == {(printed.result()[0].strip(), 101)}


def test_check_skills_fails_on_errors_only(home):
    path = load_skill(home, skill_text("licence: MIT")).path
    call_command("check_skills", stdout=(output := io.StringIO()))
    assert f"ok\nmaps: ok\n  warning: {path}:4: " in output.getvalue()
    assert "Did you mean 'license'?" in output.getvalue()
    write(path, "oops")
    with pytest.raises(CommandError, match=f"1 of {len(BUNDLED) + 1} skills"):
        call_command("check_skills", stdout=(output := io.StringIO()))
    assert f"error: {path}:1: The file must begin" in output.getvalue()
