import hashlib
import os
import random
import unicodedata

import pytest

from core.deliverables import commands, files, sections
from core.files.access import user_folder
from core.lib.errors import Refused
from core.llm import literal_plan


@pytest.fixture
def data(run):
    return user_folder(run.owner_id)


def test_only_a_regular_file_with_content_counts(run, data):
    (data / "real").mkdir()
    (data / "real/good.txt").write_text("good")
    (data / "empty.txt").touch()
    (data / "link.txt").symlink_to("real/good.txt")
    (data / "linked").symlink_to("real")
    os.mkfifo(data / "pipe.txt")
    causes = {
        "empty.txt": "It is empty.",
        "link.txt": "It is a link, and links are not followed.",
        "pipe.txt": "It is not a regular file.",
        "real": "It is a folder, not a file.",
        "linked/good.txt": "There is no such file.",
        "missing/good.txt": "There is no such file.",
        "e*.txt": "/data/empty.txt is empty.",
    }
    for name, cause in causes.items():
        assert files.examine(run, f"/data/{name}", {})[:2] == (False, cause)
    assert not files.examine(run, "/shared/good.txt", {}).passed
    (good,) = files.examine(run, "/data/**/*.txt", {}).files
    assert (good["path"], good["size"]) == ("/data/real/good.txt", 4)
    assert good["sha256"] == hashlib.sha256(b"good").hexdigest()


def test_a_stale_file_counts_only_once_its_content_changes(run, data):
    stale = data / "out.csv"
    stale.write_text("old")
    before, was = files.digests(run, "/data/*.csv"), stale.stat()
    os.utime(stale, (2**31, 2**31))
    assert "same content as before" in files.examine(run, "/data/out.csv", before).detail
    stale.write_text("new")
    os.utime(stale, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert files.examine(run, "/data/out.csv", before)[:2] == (True, "Changed by this run.")


def test_odd_names_are_found_as_they_are_typed(run, data):
    for name in ("보고서 (최종).pdf", "plan [v2].pdf", "a#b?.txt"):
        (data / unicodedata.normalize("NFD", name)).write_text("x")
        assert files.examine(run, f"/data/{name}", {}).passed
    (data / os.fsdecode(b"\xff.bin")).write_text("x")
    assert not files.examine(run, "/data/*.bin", files.digests(run, "/data/*.bin")).passed


def test_a_file_past_the_limit_is_refused_unread(run, data):
    with (data / "sparse").open("wb") as file:
        file.truncate(2**40)
    assert files.examine(run, "/data/sparse", {})[:2] == (False, "Up to 10 GB are read for one item.")
    with pytest.raises(Refused, match="10 GB"):
        files.digests(run, "/data/sparse")


@pytest.mark.parametrize(
    ("report", "passes"),
    [
        ("## Risks\nNone.", True),
        ("### 2. ⚠️ **RISKS**:\n- one", True),
        ("Risks\n=====\n## Legal\n```\nx\n```", True),
        ("## Risks\n## Risks\nLate.", True),
        ("## Risks\n\n## Costs\nLow.", False),
        ("## Risks\n### Legal\n---\n<!-- later -->", False),
        ("## No risks\nNone.", False),
        ("**Risks**\nNone.", False),
        ("```\n## Risks\nNone.\n```", False),
    ],
)
def test_a_section_is_a_heading_with_something_under_it(report, passes):
    assert sections.examine(report, ["Risks"])[0].passed == passes


def test_a_command_stays_one_block_whatever_is_in_it():
    chance = random.Random(6)
    for _ in range(300):
        command = "".join(chance.choices(["`", "```", "~~~", "\n", "sh", "    ", "@writer", "\t"], k=12))
        assert literal_plan.commands(commands.task(command)) == [f"set -e; cd /shared; {command}\n"]
