"""What `packages:` and a skill's requirements.txt may say."""

import random
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from core.catalog.definition import definition_of
from core.catalog.problems import Findings
from core.catalog.requirements import read_requirements
from tests.catalog.definitions import agent_text, errors, load_agent, load_skill, skill_text, write

BOTH = ("ink[blue,red]", "pen<2,>=1")


@pytest.mark.parametrize(
    "written",
    [
        '["ink[red,blue]", "pen>=1,<2"]',
        '["Ink[red, blue]", pen>=1,<2]',
        "ink[red,blue], pen >= 1, < 2",
        "pen>=1,<2 ink[red,blue]",
        "\n- ink[red,blue]  # for maps\n- PEN>=1,<2\n- pen<2,>=1",
        "|\n  ink[red,blue]  # for maps\n  pen>=1,<2",
    ],
)
def test_packages_however_they_are_typed(home, written):
    agent = load_agent(home, agent_text(f"packages: {written}"))
    assert (agent.packages, agent.problems) == (BOTH, ())


LISTED = '# Für Karten\n\nink[red,blue]  # both\npen>=1,\\\n  <2\nnib ; python_version >= "3"\n'
SAVED = {
    "plain": LISTED.encode(),
    "notepad": LISTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": LISTED.replace("\n", "\r\n").encode("utf-16"),
    "ansi": LISTED.encode("cp1252"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_skills_requirements_go_to_agents_with_a_shell(home, way):
    write(home / "skills/maps/requirements.txt", SAVED[way])
    assert load_skill(home, skill_text()).problems == ()
    given = definition_of(load_agent(home, agent_text("tools: bash")))["skill_packages"]
    assert given["maps"] == [BOTH[0], 'nib; python_version >= "3"', BOTH[1]]
    assert definition_of(load_agent(home, agent_text()))["skill_packages"] == {}


REFUSED = {
    "--index-url https://example.com/simple": "options",
    "-r more.txt": "options",
    "-e .": "options",
    "ink==1 --hash=sha256:00": "options",
    "./ink": "Paths and URLs",
    "C:\\ink": "Paths and URLs",
    "ink-1.0.tar.gz": "Paths and URLs",
    "ink===../ink": "Paths and URLs",
    "ink @ https://example.com/ink.whl": "Paths and URLs",
    "git+https://example.com/ink": "Paths and URLs",
    "ink=1.0": "Write a name",
    "pip install ink": "Write a name",
    "ink==${VERSION}": "Write a name",
    "pydantic<2": "which LangChain needs",
    "a" * 600: "limit of 500",
}


@pytest.mark.parametrize(("written", "cause"), REFUSED.items(), ids=[each[:20] for each in REFUSED])
def test_anything_else_is_given_its_line_and_cause(home, written, cause):
    [(line, message)] = errors(load_agent(home, agent_text(f"packages:\n- pen\n- '{written}'")))
    assert line == 6
    assert cause in message

    path = write(home / "skills/maps/requirements.txt", f"pen\n{written}\n")
    skill = load_skill(home, skill_text())
    assert (skill.unusable, skill.packages) == ("", ())
    (problem,) = skill.problems
    assert (problem.path, problem.line) == (path, 2)
    assert cause in problem.message


def test_whatever_is_accepted_is_a_plain_name_that_reads_back_the_same():
    parts = ["ink", "A_b", "1.0", ".zip", *"[],;@/#- \n\\\0é", ">=", "==", "===", ' os_name=="posix"']
    chance, accepted = random.Random(5), 0
    for _ in range(3000):
        text = "".join(chance.choices(parts, k=chance.randint(1, 6)))
        for each in read_requirements(text.encode(), Findings(Path())):
            accepted += 1
            assert Requirement(each).url is None
            assert each[0].isalnum()
            assert "/" not in each
            assert read_requirements(each.encode(), Findings(Path())) == (each,)
    assert accepted > 100
