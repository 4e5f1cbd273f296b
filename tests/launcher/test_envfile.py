import random

import pytest

from core.launcher import envfile
from core.launcher.console import LaunchError
from core.launcher.home import CHECKOUT

PLAIN = "OPENAI_API_KEY=sk-a$b#c\nREADYROOM_PORT=8300\n"
SETTINGS = {"OPENAI_API_KEY": "sk-a$b#c", "READYROOM_PORT": "8300"}


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / ".env"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return envfile.read(file)

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN + "REDIS_URL=\nDATABASE_URL=''\nREADYROOM_MODEL= # later",
        "# keys\n\nexport OPENAI_API_KEY = 'sk-a$b#c' # mine\n  READYROOM_PORT=\"8300\"\u00a0",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == SETTINGS


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ANTHROPIC_API_KEY: secret", "expected NAME=value"),
        ("secret", "expected NAME=value"),
        ("set ANTHROPIC_API_KEY=secret", "expected NAME=value"),
        ("$env:ANTHROPIC_API_KEY=secret", "expected NAME=value"),
        ('ANTHROPIC_API_KEY="secret', "quotes closed"),
        ("ANTHROPIC_API_KEY=“secret”", "curly quotes"),
        ("ANTHROPIC_API_KEY=secret\0", "NUL"),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(read, line, cause):
    with pytest.raises(LaunchError, match=rf"\.env, line 5: .*{cause}") as refusal:
        read(f"{PLAIN}\n\n{line}\n".replace("\n", "\r\n"))
    assert "secret" not in str(refusal.value).partition("line 5")[2]


def test_other_encodings_and_huge_files_are_refused(read):
    with pytest.raises(LaunchError, match="Save it as UTF-8"):
        read(PLAIN.encode("utf-16"))
    with pytest.raises(LaunchError, match="longer than 100,000"):
        read("#" * 100_001)


def test_the_example_and_a_missing_file_set_nothing(tmp_path):
    assert (CHECKOUT / ".env.example").exists()
    assert envfile.read(CHECKOUT / ".env.example") == envfile.read(tmp_path / "none") == {}


def test_any_text_gives_settings_that_a_process_can_take_or_a_line_that_exists(read):
    chance = random.Random(1)
    pieces = ["A", "b_1", "=", "=", "A=x", "\n", "\n", "\r\n", " ", "#", "'", '"', "\\", "${A}", "\0", "é"]
    outcomes = set()
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        try:
            settings = read(text)
        except LaunchError as error:
            line = int(str(error).partition(", line ")[2].partition(":")[0])
            assert text.split("\n")[line - 1].strip()
            outcomes.add("refused")
        else:
            assert all(
                name.isidentifier() and value and "\0" not in value for name, value in settings.items()
            )
            outcomes.add("read" if settings else "empty")
    assert outcomes == {"refused", "read", "empty"}
