"""The Python packages that an agent or a skill asks for: names with versions, and nothing else of pip's."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from agent_tools import layout
from core.catalog.folders import MAX_DEFINITION_BYTES
from core.catalog.frontmatter import Value
from core.catalog.problems import Findings, quoted

PINS = Path(layout.__file__).with_name("requirements.txt")
# What the process of own tools loads with the layer in sight. LangSmith takes the second if it is there.
LANGCHAIN = ("langchain", "opentelemetry-api")
MAX_PACKAGES = 300
MAX_LENGTH = 500
COMMENT = re.compile(r"(^|\s)#.*")
# Not the comma in `a>=1,<2` or `a[b,c]`.
COMMA = re.compile(r",(?!\s*[<>=!~]|[^\[]*\])")
PLACE = re.compile(
    r"[/\\@]|^\.|\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma|txt)\s*(\[|$)", re.IGNORECASE
)
EXAMPLE = 'Write a name and, if you like, versions, such as "pandas>=2,<3".'


@cache
def pinned() -> dict[str, str]:
    """LangChain and what it brings, at the image's versions. A layer may have any other package anew."""
    lines = (line.partition("==") for line in PINS.read_text().splitlines() if line[:1].isalnum())
    image = {name: version for name, _, version in lines}
    found, left = {}, [*LANGCHAIN]
    while left:
        if (name := left.pop()) in image and name not in found:
            found[name] = image[name]
            brought = map(Requirement, metadata.requires(name) or ())
            left += [canonicalize_name(each.name) for each in brought if "extra" not in str(each.marker)]
    return dict(sorted(found.items()))


def read_packages(value: Value | None, findings: Findings) -> tuple[str, ...]:
    """The `packages` of an agent's frontmatter."""
    written: list[tuple[int, str]] = []
    items = [] if value is None or not value.data else value.data if isinstance(value.data, list) else [value]
    for item in items:
        if not isinstance(item.data, str) or not item.data:
            findings.error(item.line, 'Write packages as a list, such as [pillow, "pandas>=2,<3"].')
        elif written and item.data[0] in "<>=!~":  # YAML has split `[a>=1,<2]` in two.
            written[-1] = (written[-1][0], f"{written[-1][1]},{item.data}")
        else:
            written.append((item.line, item.data))
    return _read(((line, part) for line, text in written for part in _parts(text)), findings)


def _parts(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        line = COMMENT.sub("", line)
        for part in COMMA.split(line) if len(line) < MAX_PACKAGES * 30 else [line]:
            words = part.split()
            side_by_side = all(re.fullmatch(r"[A-Za-z][\w.,<>=!~*\[\]-]*(?<![,<>=])", word) for word in words)
            yield from words if side_by_side and "install" not in words else [part]


def read_requirements(content: bytes, findings: Findings) -> tuple[str, ...]:
    """A `requirements.txt`."""
    if len(content) > MAX_DEFINITION_BYTES:
        findings.error(1, f"The file is over the limit of {MAX_DEFINITION_BYTES // 1024} KB.")
        return ()
    # PowerShell's `>` writes UTF-16. Only a comment has a use for any character outside ASCII.
    text = content.decode(json.detect_encoding(content), errors="replace")
    written: list[tuple[int, str]] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if written and written[-1][1].endswith("\\"):
            number, start = written.pop()
            line = start[:-1] + line
        written.append((number, COMMENT.sub("", line).rstrip()))
    return _read(written, findings)


def _read(written: Iterable[tuple[int, str]], findings: Findings) -> tuple[str, ...]:
    found = set()
    for count, (line, text) in enumerate((each for each in written if each[1].strip()), 1):
        if count > MAX_PACKAGES:
            findings.error(line, f"This is past the limit of {MAX_PACKAGES} packages.")
            break
        try:
            found.add(_normal(" ".join(text.split())))
        except ValueError as fault:
            findings.error(line, f"Cannot install {quoted(text.strip())}. {fault}")
    return tuple(sorted(found))


def _normal(text: str) -> str:
    """One spelling for each requirement, so that agents that need the same share a layer."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"It is over the limit of {MAX_LENGTH} characters.")
    if re.search(r"(^|\s)-", text):
        raise ValueError(f"pip's options are not allowed. {EXAMPLE}")
    if PLACE.search(text.partition(";")[0]):
        raise ValueError(f"Paths and URLs are not allowed. {EXAMPLE}")
    try:
        requirement = Requirement(text)
    except (InvalidRequirement, RecursionError) as error:
        raise ValueError(EXAMPLE) from error
    if not (text.isascii() and text.isprintable()):
        raise ValueError(EXAMPLE)
    name = requirement.name = canonicalize_name(requirement.name)
    version = pinned().get(name)
    if version and not requirement.marker and not requirement.specifier.contains(version):
        raise ValueError(f"Every sandbox has {name} {version}, which LangChain needs. Allow that version.")
    return str(requirement)
