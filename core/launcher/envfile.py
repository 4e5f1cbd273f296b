"""Reading a `.env` file."""

import io
import re
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream

from core.launcher.console import LaunchError

MAX_CHARACTERS = 100_000
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def read(path: Path) -> dict[str, str]:
    """The file's settings, less the empty ones. A missing file has none."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise LaunchError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise LaunchError(f"{path} is longer than {MAX_CHARACTERS:,} characters.")
    for binding in parse_stream(io.StringIO(text)):
        if fault := _fault(binding):
            # The line is not quoted, since it may hold a key.
            raise LaunchError(f"{path}, line {_line(binding)}: {fault}")
    return {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}


def _fault(binding: Binding) -> str | None:
    if binding.key is None and not binding.error:
        return None
    if binding.key is None or binding.value is None or not NAME.fullmatch(binding.key):
        return "expected NAME=value, with any quotes closed."
    if binding.value.startswith(tuple("“”„‘’«")):
        return f"the value of {binding.key} is in curly quotes. Use straight ones, or none."
    if "\0" in binding.value:
        return f"the value of {binding.key} holds a NUL character."
    return None


def _line(binding: Binding) -> int:
    """The parser counts a setting from the blank lines before it."""
    text = binding.original.string
    return binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
