import random

import pytest

from core.llm.literal_plan import commands, read


def outline(briefing):
    return [
        (stage.title, [(task.agent, commands(task.text)) for task in stage.tasks])
        for stage in read(briefing).stages
    ]


@pytest.mark.parametrize("mention", ["@w ", "@w: ", "@w, ", "**@w** ", "**@w:** ", "**@w**: ", "@w\u00a0"])
def test_a_task_starts_as_people_type_it(mention):
    (task,) = read(f"{mention}Count.\n```sh\nls\n```").stages[0].tasks
    assert (task.agent, task.text) == ("w", "Count.\n```sh\nls\n```")


def test_a_task_in_a_list():
    briefing = "1. @a One.\n   ```sh\n   echo 1\n   ```\n2. @b Two.\n   ```sh\n   echo 2\n   ```\n"
    assert outline(briefing) == [("", [("a", ["echo 1\n"]), ("b", ["echo 2\n"])])]


@pytest.mark.parametrize("indent", ["  ", "    ", "\t"])
def test_a_task_in_a_nested_list(indent):
    lines = ["- @a One.", "  ```sh", "  cat <<END", "    kept", "  END", "  ```"]
    briefing = "- Steps\n" + "".join(f"{indent}{line}\n" for line in lines)
    assert outline(briefing) == [("", [("a", ["cat <<END\n  kept\nEND\n"])])]


def test_what_is_not_a_stage_a_task_or_a_command():
    script = "## comment\n\n@decorator\n"
    briefing = f"Ask @b.\n\n> @c quoted\n\n## One\n@a\n```sh\n{script}```\n### Small\n```python\nx\n```\n"
    assert outline(briefing) == [("One", [("a", [script])])]


def test_a_block_outside_any_task_is_reported_by_line():
    assert read("## One\n@a\n## Two\n```sh\nls\n```\n").stray_blocks == [4]


def test_any_plan_reads_back_however_the_file_was_saved():
    chance = random.Random(1)
    lines = ["echo 'é'", "## no stage", "@no task", "", "  indented", "a\u2028b", "\tx", "`x`", "a\x0cb"]
    for _ in range(200):
        plan, text = [], ""
        for stage in range(chance.randint(1, 3)):
            plan.append((f"Stage {stage}", tasks := []))
            text += f"## Stage {stage}\n" + chance.choice(["", "\n", "Some words.\n\n"])
            for _ in range(chance.randint(1, 3)):
                blocks = ["\n".join(chance.choices(lines, k=3)) + "\n" for _ in range(chance.randint(1, 2))]
                tasks.append((chance.choice(["a", "web-researcher", "x_1"]), blocks))
                text += f"@{tasks[-1][0]} Do it.\n"
                for block in blocks:
                    fence = chance.choice(["```", "````", "~~~"])
                    text += f"{fence}{chance.choice(['sh', 'bash', ' SH'])}\n{block}{fence}\n"
        saved = chance.choice(["", "\ufeff"]) + text.replace("\n", chance.choice(["\n", "\r\n", "\r"]))
        assert outline(saved) == plan, saved
