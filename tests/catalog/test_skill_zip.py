import io
import random
import stat
from zipfile import ZipInfo

import pytest

from core.catalog import actions, skill_zip
from core.catalog.sources import SKILL, source_of
from core.lib.errors import Refused
from tests.catalog.definitions import skill_text, zipped

TEXT, SCRIPT = skill_text(), "#!/bin/sh\necho ink\n"
LINK = ZipInfo("link")
LINK.external_attr = stat.S_IFLNK << 16


def install(members, **more):
    return actions.install_skill(zipped(members), "maps (1).zip", **more)


def contents(skill):
    return {str(each.path.relative_to(skill.path.parent)): each.path.read_text() for each in skill.files}


@pytest.mark.parametrize(
    "members",
    [
        {"SKILL.md": TEXT, "bin/draw": SCRIPT},
        {
            "maps/SKILL.md": TEXT,
            "maps/bin/draw": SCRIPT,
            "__MACOSX/maps/._SKILL.md": "",
            "maps/.DS_Store": "",
        },
        {
            "maps\\skill.md": "\ufeff" + TEXT.replace("\n", "\r\n"),
            "maps\\bin\\draw": SCRIPT,
            "maps\\Thumbs.db": "",
        },
        {"repo-main/README.md": "", "repo-main/x/SKILL.md": TEXT, "repo-main/x/bin/draw": SCRIPT},
    ],
    ids=["flat", "macos", "windows", "repository"],
)
def test_zips_from_every_system_give_the_same_skill(members):
    skill = install(members)
    assert (skill.name, source_of(skill), contents(skill)) == ("maps", TEXT, {"bin/draw": SCRIPT})
    assert skill.files[0].executable


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"notes.txt": ""}, "has no SKILL.md"),
        ({"a/SKILL.md": TEXT, "b/SKILL.md": TEXT}, "more than one skill"),
        ({"SKILL.md": TEXT, "../up": ""}, "leads out"),
        ({"SKILL.md": TEXT, LINK: "SKILL.md"}, "is a link"),
        ({"SKILL.md": TEXT, "a": "", "a/b": ""}, "cannot be unpacked"),
        ({"SKILL.md": TEXT, **{f"{n}": "" for n in range(2001)}}, "over the limit"),
        ({"SKILL.md": "---\nname: maps\n---\nInk."}, "Line 1: Add a description"),
        ({"SKILL.md": skill_text(name="../up")}, "Line 2"),
    ],
)
def test_a_bad_zip_is_refused_and_the_skill_stays(home, members, cause):
    before = install({"SKILL.md": TEXT, "bin/draw": SCRIPT})
    with pytest.raises(Refused, match=cause):
        install(members, replace=True)
    assert SKILL.find("maps") == before
    assert sorted(path.name for path in (home / "skills").iterdir()) == [".lock", "maps"]


def test_a_skill_is_replaced_only_when_asked_and_then_whole():
    install({"SKILL.md": TEXT, "old": "1"})
    with pytest.raises(actions.WouldOverwrite):
        install({"SKILL.md": TEXT, "new": "2"})
    assert contents(install({"SKILL.md": TEXT, "new": "2"}, replace=True)) == {"new": "2"}


def test_a_download_installs_as_the_same_skill():
    bundled = SKILL.find("csv-profile")
    copy = actions.install_skill(io.BytesIO(skill_zip.pack(bundled)), "x.zip", replace=True)
    assert (copy.bundled, copy.text, contents(copy)) == (False, bundled.text, contents(bundled))


def test_a_damaged_zip_is_refused_or_has_the_right_text():
    whole, chance = zipped({"maps/SKILL.md": TEXT, "maps/draw": SCRIPT}).read(), random.Random(1)
    refusals = 0
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        try:
            skill = actions.install_skill(io.BytesIO(damaged), "maps.zip", replace=True)
        except Refused:
            refusals += 1
        else:
            assert source_of(skill) == TEXT
    assert refusals > 50
