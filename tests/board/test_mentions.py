import random

import pytest

from core.board.mentions import mentions

WAKES = ["@writer: go", "@Writer, go", "(@writer)", "**@writer** go", "Thanks, @writer.", "@writer's turn"]
WAKES += ["@writer and again @WRITER", "- @writer\r\n- go", "@writer님", "“@writer”", "@writer\u00a0go"]
WAKES += ["> @writer", "_@writer_", "go\n@writer", "@writer?", "[@writer](https://example.com)"]
QUIET = ["mail pat@example.com", "`@writer`", "```\n@writer\n```", "https://example.com/@writer", "@", "@@"]
QUIET += [
    "https://example.com/?q=(@writer)",
    "www.example.com/#@writer",
    "npm i @writer/tools",
    "    @writer",
]
QUIET += ["[it](https://example.com/@writer)", "<https://example.com/,@writer>", "@writer.example.com"]


@pytest.mark.parametrize("text", WAKES)
def test_a_mention_as_people_type_it(text):
    assert mentions(text) == ["writer"]


@pytest.mark.parametrize("text", QUIET)
def test_what_only_looks_like_a_mention(text):
    assert mentions(text) == []


def test_mentions_are_found_among_any_lookalikes():
    chance = random.Random(1)
    for _ in range(300):
        names = [f"{chance.choice(['a', 'web-researcher', 'x_y'])}-{chance.randrange(4)}" for _ in range(3)]
        pieces = [(name, chance.choice(["@{}", "(@{})", "@{}:", "**@{}**", "@{}."])) for name in names]
        pieces += [("", each) for each in ("`@no`", "pat@no.org", "https://no.org/@no", "plain", "50%")]
        chance.shuffle(pieces)
        typed = [form.format(chance.choice([name, name.upper()])) for name, form in pieces]
        text = chance.choice([" ", "\n", "\r\n\r\n"]).join(typed)
        assert mentions(text) == list(dict.fromkeys(name for name, _ in pieces if name)), text


def test_any_text_gives_only_names_that_it_holds():
    chance = random.Random(2)
    found = 0
    for _ in range(1000):
        text = "".join(chance.choices("@@ab-_. `[]()<>\n\0:/é", k=chance.randrange(30)))
        for name in mentions(text):
            assert f"@{name}" in text
            found += 1
    assert found > 20
