import random

import pytest

from core.briefings import examples, must_deliver, near_misses
from core.lib.errors import Refused
from core.llm import literal_plan

USUAL = [("file", "/shared/report.pdf"), ("section", "Risks"), ("command", "pytest -q")]
LIST = "- file: /shared/report.pdf\n- section: Risks\n- command: `pytest -q`\n"


def items(content):
    return [(each.kind, each.target) for each in must_deliver.required(content)]


@pytest.mark.parametrize(
    "content",
    [
        *(
            f"{heading}\n{LIST}"
            for heading in [
                *("## Must deliver", "# MUST DELIVER:", "#### **Must Deliver**", "## 3. Must-deliver ✅"),
                *("Must deliver\n---", "**Must deliver:**", "Do it.\nMust deliver:", "##Must deliver"),
                *("\ufeff## Must deliver (checked)", "## Must deliver\nThese things:"),
            ]
        ),
        f"## Must deliver\n{LIST}".replace("\n", "\r\n"),
        f"## Must deliver\n{LIST}\n## Style\n- Be brief",
        f"# Must deliver\n{LIST}\n## Steps\n1. Read it",
        f"Must deliver:\n{LIST}\nAlso:\n- Be brief",
        "## Must deliver\n1. **File:** `report.pdf`\n2. **Section**: “Risks”\n3. **Command** pytest -q",
        "## Must deliver\n- [ ] file `./report.pdf`.\n- [x] Section – ## Risks\n- [ ] `command: pytest -q`",
        "## Must deliver\nfile: shared/report.pdf\n• section： Risks\n-command: ``pytest -q`` must pass",
        'Must deliver:\nfile: **report.pdf**\nsection: *Risks*\ncommand: "pytest -q"',
        "# Must deliver\n- Files:\n  - report.pdf\n- Section:\n  Risks\n- Command:\n  ```\n  pytest -q",
        "## Must deliver\n### Files\n- report.pdf\n### Sections\n- Risks\n### Commands\n- pytest -q",
        "## Must deliver\n- /shared/report.pdf\n- **section: Risks**\n- command:\n```\npytest -q\n```",
        "Must deliver: /shared/report.pdf, section: Risks and command: `pytest -q`",
        "Do it.\n**Must deliver:** file: report.pdf; section: Risks; command: pytest -q\nBe brief.",
        "**Must deliver**: report.pdf.\n- section: Risks\n- command: pytest -q",
        "**Must deliver: report.pdf**\nsection: Risks\ncommand: pytest -q\n\n- Be brief",
        "## Must deliver – `report.pdf`, **section:** Risks, command:\n```\npytest -q\n```\n1. Read it",
        "## Must deliver\n- file: report.pdf\nsection: Risks\n\n## Must deliver\n* command: pytest -q",
    ],
)
def test_the_list_is_read_as_people_type_it(content):
    assert items(content) == USUAL
    assert not list(near_misses.find(content, must_deliver.read(content)))


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("file: 보고서 (최종).pdf", ["/shared/보고서 (최종).pdf"]),
        ("file: /data/out/Übersicht 50%.csv", ["/data/out/Übersicht 50%.csv"]),
        ('file: "my notes"', ["/shared/my notes"]),
        ("**file:** *.csv", ["/shared/*.csv"]),
        ("file: *report*", ["/shared/*report*"]),
        ("file: **/*.png", ["/shared/**/*.png"]),
        ("file: src/__init__.py", ["/shared/src/__init__.py"]),
        (r"file: a\_b.txt", ["/shared/a_b.txt"]),
        ("file: Makefile", ["/shared/Makefile"]),
        ("files: a.csv, b c.csv and d.csv", ["/shared/a.csv", "/shared/b c.csv", "/shared/d.csv"]),
        ("file: `a.csv` and `b.csv` (both sorted)", ["/shared/a.csv", "/shared/b.csv"]),
        ("section: Risks, costs and time", ["Risks, costs and time"]),
        ("sections: 위험, Next steps", ["위험", "Next steps"]),
        ("command: ls *.a *.b && ruff check .", ["ls *.a *.b && ruff check ."]),
        ("command: ``test `cat n` = 3``", ["test `cat n` = 3"]),
    ],
)
def test_names_stay_as_they_are_written(typed, targets):
    assert [target for _, target in items(f"## Must deliver\n- {typed}")] == targets


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("a good summary", "Start it with “file:”"),
        ("fiel: report.pdf", "Start it with “file:”"),
        ("File the report with finance", "Start it with “file:”"),
        ("`pytest tests/all.py`", "Start it with “file:”"),
        ("file:", "names no file"),
        ("command:\n- section: Costs", "names no command"),
        ("file: /tmp/report.pdf", "under /shared or /data"),
        ("file: https://example.com/a.pdf", "under /shared or /data"),
        ("file: /shared/../x.pdf", "'..'"),
        ("file: /shared/charts/", "“/shared/charts/*”"),
        ("file: data/out.csv", "/data/out.csv for your files"),
        ("file: report-{date}.pdf", "Nothing fills in {date}"),
        ("file: a.csv, b.csv", "Put each in backticks"),
        ("file: out.csv with ten rows", "Put each in backticks"),
        ("file: `out.csv` with ten rows", "“with ten rows” cannot be checked"),
        ("command: run `pytest`", "Put only the command in backticks"),
        ("command: `pytest", "not closed"),
        ("command: " + "x" * 10_001, "up to 10,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_understood_gets_its_line_and_cause(typed, cause):
    with pytest.raises(Refused) as refusal:
        must_deliver.required(f"Work.\n\n## Must deliver\n- section: Risks\n- {typed}")
    _, told = str(refusal.value).split("\n")
    assert told.startswith("Line 5: ") and cause in told


def test_an_empty_or_endless_list_is_refused_and_prose_is_pointed_out():
    assert must_deliver.read("## Must deliver\nA good report.").problems[0].line == 1
    assert must_deliver.read("## Must deliver\n" + "- a.txt\n" * 51).problems == [
        (52, "List up to 50 things.")
    ]
    reading = must_deliver.read("## Must deliver\n- file: `a.csv` (sorted)\n\nMake it pretty.")
    assert (reading.problems, reading.unchecked) == ([], [(2, "(sorted)"), (4, "Make it pretty.")])


@pytest.mark.parametrize(
    "content",
    [
        f"```\n## Must deliver\n{LIST}```",
        "> ## Must deliver\n> - file: a.txt",
        "## What couriers must deliver\n- parcels",
        "We must deliver " + "*" * 3000 + "this" + "*" * 3000,
        "Find what the courier\nmust deliver:\n- by noon",
    ],
    ids=lambda value: value[:30],
)
def test_other_text_is_no_list(content):
    assert must_deliver.read(content) == must_deliver.Reading()


@pytest.mark.parametrize("heading", ["## Must deliver", "### Must deliver", "Must deliver:"])
def test_literal_takes_no_task_or_block_from_the_list(heading):
    wanted = f"{heading}\n- command:\n  ```sh\n  false\n  ```\n"
    task = "@generalist\n```sh\ntrue\n```\n"
    for content in (f"{task}\n{wanted}", f"{wanted}\n{task}"):
        plan = literal_plan.read(content)
        assert [literal_plan.commands(each.text) for stage in plan.stages for each in stage.tasks] == [
            ["true\n"]
        ]
        assert (plan.stray_blocks, items(content)) == ([], [("command", "false")])


def test_one_line_is_parted_only_between_items():
    assert items("Must deliver: a.csv, *.png and b.csv, command: `echo a, file: b`") == [
        *(("file", f"/shared/{name}") for name in ("a.csv", "*.png", "b.csv")),
        ("command", "echo a, file: b"),
    ]
    with pytest.raises(Refused, match="Line 1: “a summary” cannot be checked"):
        items("Must deliver: a summary, file: a.csv")


@pytest.mark.parametrize(
    ("content", "warned"),
    [
        (f"## Deliverables\n{LIST}", [2]),
        (f"## Must delivr\n\n{LIST}", [3]),
        (f"**Deliverables**\n- A summary\n{LIST}", [3]),
        (f"Here is what you must deliver:\n{LIST}", [2]),
        ("## Delivrables\n### Sections\n- Risks", [2]),
        ("**Deliverables:** file: a.csv", [1]),
        ("Count them. Must deliver: /shared/a.csv", [1]),
        ("- Must deliver: a.csv", [1]),
        ("Must deliver: a good summary, by Friday", [1]),
        ("## Deliverables\nA short summary.\n- A chart of sales\n## Input\n- file: a.csv", []),
        ("We must deliver by Friday.\n- file: a.csv", []),
        (f"## Deliverables\n```\n{LIST}```", []),
    ],
)
def test_what_only_looks_like_the_list_launches_and_is_pointed_out(content, warned):
    reading = must_deliver.read(content)
    assert reading == must_deliver.Reading()
    assert [each.line for each in near_misses.find(content, reading)] == warned


def test_an_item_that_is_cut_off_from_the_list_is_pointed_out():
    content = "Must deliver: a.csv\n\n- Be brief\n- file: b.csv"
    assert [each.line for each in near_misses.find(content, must_deliver.read(content))] == [4]


def test_the_templates_lists_are_understood():
    assert sum(bool(items(each.content)) for each in examples.templates().values()) == 2


def test_no_item_is_ever_ignored():
    chance = random.Random(6)
    pieces = [
        *"`*_ :/.\\[]()\"'#,",
        "file",
        "Section",
        "command",
        "a.txt",
        "/data/",
        "보고서",
        "\0",
        "**",
        "\x85",
    ]
    for _ in range(1500):
        typed = ["".join(chance.choices(pieces, k=chance.randint(0, 7))) for _ in range(3)]
        lines = [f"- {chance.choice(['file: ', 'section: ', 'command: ', 'x'])}{each}" for each in typed]
        content = "\n".join(["## Must deliver", *lines])
        reading = must_deliver.read(content)
        assert reading.problems or {each.line for each in reading.items} == {2, 3, 4}, content
        for each in reading.items:
            assert each.kind != "file" or each.target.startswith(("/shared/", "/data/")), content
        literal_plan.read(content)
        beside = f"Must deliver: {lines[0][2:]}"
        reading = must_deliver.read(beside)
        assert reading.items or reading.problems or list(near_misses.find(beside, reading)), beside
