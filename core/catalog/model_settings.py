"""The optional `models.toml`, which gives names to models. See docs/models.md."""

import difflib
import re
import tomllib
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from django.conf import settings
from pydantic import BaseModel, Field, HttpUrl, PositiveInt, ValidationError

FILE_NAME = "models.toml"
MAX_BYTES = 1_000_000
HEADER = re.compile(
    r"""\s*+\[++\s*+["']?(?P<name>[^\[\]"'#]{1,200}?)["']?(?P<prices>\.prices)?\s*+\]*+\s*+(#.*)?"""
)

Dollars = Annotated[Decimal, Field(ge=0)]


class Prices(BaseModel, extra="forbid", frozen=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Entry(BaseModel, extra="forbid", frozen=True, str_strip_whitespace=True):
    model: str = Field(min_length=1)
    base_url: HttpUrl | None = None
    api_key_env: str = Field(default="", pattern=r"^[A-Z_][A-Z0-9_]*$")
    proxy: bool = False
    context_window: int | None = Field(default=None, ge=1024)
    max_output_tokens: PositiveInt | None = None
    prices: Prices | None = None


def entries() -> dict[str, Entry | str]:
    """Each name's settings, or what is wrong with them. A fault outside any table is under FILE_NAME."""
    path = settings.HOME / FILE_NAME
    try:
        if path.stat().st_size > MAX_BYTES:
            return {FILE_NAME: f"{path} is larger than {MAX_BYTES:,} bytes."}
        return _parse(path, path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        return {FILE_NAME: f"{path} is not UTF-8 text. Save it as UTF-8."}
    except OSError as error:
        return {FILE_NAME: f"{path} cannot be read: {error.strerror}."}


@lru_cache(maxsize=1)
def _parse(path: Path, text: str) -> dict[str, Entry | str]:
    # Each table is parsed alone, so that a slip in one leaves the others working. A header is taken
    # as typed, since model names are full of dots and colons.
    tables: dict[str, dict[int, str]] = {}
    faults: dict[str, str] = {}
    name = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := HEADER.fullmatch(line):
            name = header["name"]
            if name in tables and not header["prices"]:
                faults[name] = f"{path}, line {number}: [{name}] is there twice."
            line = "[prices]" if header["prices"] else ""
        elif not line.strip() or line.lstrip().startswith("#"):
            continue
        elif not name:
            faults.setdefault(FILE_NAME, f"{path}, line {number}: settings belong under a [name] line.")
            continue
        tables.setdefault(name, {})[number] = line
    return {name: _entry(path, lines) for name, lines in tables.items()} | faults


def _entry(path: Path, lines: dict[int, str]) -> Entry | str:
    numbers = list(lines)
    try:
        entry = Entry.model_validate(tomllib.loads("\n".join(lines.values())))
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return f"{path}, line {numbers[int(line[1]) - 1 if line else -1]}: not valid TOML: {cause}."
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = str(fault["loc"][-1])
        cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."
        if fault["type"] == "extra_forbidden":
            known = (Prices if len(fault["loc"]) > 1 else Entry).model_fields
            cause = f"unknown key '{key}'. Did you mean '{difflib.get_close_matches(key, known, 1, 0)[0]}'?"
        elif key == "api_key_env":
            cause = "api_key_env takes the name of a variable, such as OPENROUTER_API_KEY, not the key."
        return f"{path}, line {_line_of(key, lines)}: {cause}"
    if entry.context_window and (entry.max_output_tokens or 0) >= entry.context_window:
        number = _line_of("max_output_tokens", lines)
        return f"{path}, line {number}: max_output_tokens must be less than context_window."
    return entry


def _line_of(key: str, lines: dict[int, str]) -> int:
    assigned = re.compile(rf"\b{re.escape(key)}\s*=")
    return next((number for number, line in lines.items() if assigned.search(line)), min(lines))
