"""The Python files in the home's `tools/`. They are read and checked here, and run only in a sandbox."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

from django.conf import settings

from agent_tools import own_tool_names
from core.catalog.folders import MAX_DEFINITION_BYTES, entries, read_definition
from core.catalog.problems import Findings, Problem, Unreadable, printable

# Notepad adds ".txt" unasked, and Windows hides it.
SUFFIX = re.compile(r"\.py(\.txt)?$", re.IGNORECASE)


@dataclass(frozen=True)
class ToolFile:
    name: str
    source: str = field(default="", repr=False)
    problems: tuple[Problem, ...] = ()


def name_of(written: str) -> str:
    return SUFFIX.sub("", written).lower()


def paths() -> dict[str, Path]:
    """By the name that agents use."""
    with suppress(Unreadable):
        found = entries(settings.HOME / "tools")
        return {name_of(printable(path.name)): path for path in reversed(found) if SUFFIX.search(path.name)}
    return {}


def load(name: str, path: Path) -> ToolFile:
    try:
        return _checked(name, path, read_definition(path, follow_link=True))
    except Unreadable as fault:
        return ToolFile(name, problems=(Problem(path, fault.line, str(fault)),))


@lru_cache(maxsize=256)
def _checked(name: str, path: Path, content: bytes) -> ToolFile:
    source = _decode(content)
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise Unreadable(error.lineno or 1, f"This is not valid Python: {error.msg}.") from error
    except (RecursionError, MemoryError) as error:
        raise Unreadable(1, "This is nested too deeply for Python.") from error

    findings = Findings(path)
    if not any("tool" in line.partition("#")[0].lower() for line in source.split("\n")):
        findings.error(1, own_tool_names.NO_TOOLS)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for stated in {
                _tool_name(node.name, each) for each in node.decorator_list
            } & own_tool_names.TAKEN:
                findings.error(node.lineno, own_tool_names.clash(stated))
    return ToolFile(name, source, findings.problems)


def _decode(content: bytes) -> str:
    if len(content) > MAX_DEFINITION_BYTES:
        raise Unreadable(1, f"The file is over the limit of {MAX_DEFINITION_BYTES // 1024} KB.")
    cause = "This is not UTF-8 text. Save the file as UTF-8."
    if b"\0" in content:
        raise Unreadable(content.count(b"\n", 0, content.index(b"\0")) + 1, cause)
    try:
        return decode_source(content)
    except UnicodeDecodeError as error:
        raise Unreadable(error.object.count(b"\n", 0, error.start) + 1, cause) from error
    except (SyntaxError, LookupError) as error:
        raise Unreadable(1, cause) from error


def _tool_name(function: str, decorator: ast.expr) -> str:
    """The name that `@tool` or `@tool("name")` gives. Empty for any other decorator."""
    match decorator:
        case ast.Call(ast.Name("tool"), [ast.Constant(str(name)), *_]):
            return name
        case ast.Name("tool") | ast.Call(ast.Name("tool"), [], []):
            return function
    return ""
