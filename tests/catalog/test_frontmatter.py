"""Seeded properties of the frontmatter parser."""

import random
from pathlib import Path

import pytest
import yaml

from core.catalog.agent_file import parse_agent
from core.catalog.frontmatter import parse
from core.catalog.problems import Findings
from core.catalog.skill_file import parse_skill
from tests.catalog.test_agent_file import PLAIN

PATH = Path("/writer/SKILL.md")
WORDS = [
    *("maps", "Note:", "a:b", "#1", "C#", "[beta]", "{x}", "*bold*", "&co", "!now", "@pat", "50%", "`ls`"),
    *("it's", 'a"b', "-", "---", "?", "no", "1.10", "Zoë", "보고서", "🙂", "C:\\new", "https://a.example/#b"),
]


def sentence(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, 30)))


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item.data) for key, item in value.items()}
    return [plain(item.data) for item in value] if isinstance(value, list) else value


def test_an_unquoted_description_loads_whole_and_moves_no_line():
    rng = random.Random(1)
    for _ in range(500):
        lines = [sentence(rng) for _ in range(rng.randint(1, 3))]
        text = "---\ndescription: " + "\n  ".join(lines) + "\nname: x\n---\nBody"
        fields, body = parse(text.replace("\n", rng.choice(["\n", "\r\n"])).encode(), Findings(PATH))
        assert plain(fields) == {"description": " ".join(lines), "name": "x"}
        assert (fields["name"].line, body) == (len(lines) + 2, "Body")


def test_what_a_yaml_library_writes_is_read_back():
    rng = random.Random(2)
    for _ in range(300):
        data = {
            "description": sentence(rng),
            "tools": [sentence(rng) for _ in range(rng.randint(0, 3))],
            "volumes": [{"mount": sentence(rng), "description": sentence(rng)}],
        }
        style = {"default_style": rng.choice([None, '"', "'", "|", ">"]), "width": rng.choice([30, 1000])}
        head = yaml.safe_dump(data, allow_unicode=rng.random() < 0.5, **style)
        assert plain(parse(f"---\n{head}---\n".encode(), Findings(PATH))[0]) == data


def test_a_mangled_file_gives_problems_on_real_lines_and_no_exception():
    rng = random.Random(3)
    pieces = [*"\n\t\r\0 :-#[]{}&*!|>'\"\\%?,\x85\u2028\ufeff“", "\n---\n", "\n...\n", "\\ud800", "\n? "]
    outcomes = set()
    for _ in range(1500):
        content = bytearray(PLAIN.encode())
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 6)] = rng.choice(pieces).encode()
        for parser in (parse_agent, parse_skill):
            problems = parser(PATH, False, bytes(content)).problems
            assert all(1 <= problem.line <= len(content.splitlines()) for problem in problems), content
            assert all(b"\0" not in str(problem).encode() for problem in problems), content
            outcomes.add(any(problem.is_error for problem in problems))
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("written", "meant", "warnings"),
    [
        ('"Maps" and more: ink', '"Maps" and more: ink', 0),
        ("“Maps: ink”", "Maps: ink", 0),
        ('"Maps # ink" # why', "Maps # ink", 0),
        ("Counts the # of rows", "Counts the", 1),
    ],
)
def test_quotes_and_comments_in_a_description(written, meant, warnings):
    fields, _ = parse(f"---\ndescription: {written}\n---".encode(), findings := Findings(PATH))
    assert (fields["description"].data, len(findings.problems)) == (meant, warnings)
