"""One line of a "Must deliver" list: what kind of thing it asks for, and which."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from core.files import disk
from core.lib.errors import Refused

FILE, SECTION, COMMAND = "file", "section", "command"
MARKDOWN = MarkdownIt("commonmark")
VOLUMES = ("shared", "data")
MAX_LENGTH = 10_000
HOW = "Start it with “file:”, “section:” or “command:”, or move it out of this section."

MARKER = re.compile(r"(?:[-+•·–]\s*|\d+[.)]\s*(?=[a-z]+:))?(?:\[[ x]?\]\s*)?", re.IGNORECASE)
LABEL = re.compile(
    r"(?P<mark>\*{1,3}|_{1,3}|`|)(?P<kind>file|section|command)(?P<plural>s?)"
    r"(?:\s*[:：](?P=mark)|(?P=mark)(?:\s*[:：]|\s+[-–—]\s|$|\s+(?=[`\"“/])|(?<=[*_`])\s))",
    re.IGNORECASE,
)
WRAPPED = re.compile(r"\*\*([^*/].*)\*\*|\"([^\"]+)\"|'([^']+)'|“([^“]+)”|‘([^‘]+)’")
CODE = re.compile(r"(?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`)")
JOINER = re.compile(r"\s*(?:,\s*and\b|,|and\b|)\s*(?=`)")
NEEDLESS = re.compile(r"(?:must (?:pass|exist|succeed)|passes|exists|succeeds)?[.,;]?", re.IGNORECASE)
SUFFIX = r"\.[A-Za-z]\w{0,7}"
PATH_LIKE = re.compile(rf"`?(?:/(?:shared|data)/.*|[^\s:`]+{SUFFIX})`?|`[^`]+{SUFFIX}`")
PLACEHOLDER = re.compile(r"\{[^{}]*\}|<[^<>]*>|\$[A-Za-z(]\w*")


class Deliverable(NamedTuple):
    line: int
    kind: str
    target: str  # An absolute path or pattern, a heading's text, or a shell command.

    @property
    def is_pattern(self) -> bool:
        return self.kind == FILE and any(sign in self.target for sign in "*?[")


class Line(NamedTuple):
    kind: str  # Empty: it names none.
    value: str
    plural: bool = False


def labelled(text: str) -> Line:
    """From the raw text, since Markdown would take the stars of `*.csv` for emphasis."""
    text = text.strip()
    text = text[len(MARKER.match(text)[0]) :]  # type: ignore[index]
    whole = _code(text) if CODE.fullmatch(text) and text.count("`") == 2 else _unwrapped(text)
    if label := LABEL.match(text) or LABEL.match(whole):
        return Line(label["kind"].lower(), label.string[label.end() :].strip(), bool(label["plural"]))
    return Line("", text)


def looks_like_file(value: str) -> bool:
    # `pytest tests/all.py` is no file's name.
    return bool(PATH_LIKE.fullmatch(value)) and (" " not in value or value.lstrip("`").startswith("/"))


def targets(line: Line) -> tuple[list[str], str]:
    """What the line names, and any remark after that."""
    if len(line.value) > MAX_LENGTH:
        raise Refused(f"An item can have up to {MAX_LENGTH:,} characters.")
    if not line.kind:
        raise Refused(f"“{line.value[:80]}” cannot be checked. {HOW}")
    value = line.value if line.kind == COMMAND else _unwrapped(line.value.rstrip(".,;") or line.value)
    if value.startswith("`"):
        names, remark = _spans(value)
    elif "`" in value and (line.kind != COMMAND or not re.search(r"""["'=]`""", value)):
        raise Refused(f"Put only the {line.kind} in backticks, straight after “{line.kind}:”.")
    else:
        names, remark = _bare(line, value), ""
    return [tidied(line.kind, name) for name in names], remark


def tidied(kind: str, name: str) -> str:
    name = name.strip()
    if len(name) > MAX_LENGTH:
        raise Refused(f"An item can have up to {MAX_LENGTH:,} characters.")
    if kind == SECTION:
        name = re.sub(r"^#+\s", "", name).strip("*_ ")
    if not name or (kind == SECTION and not re.search(r"[^\W_]", name)):
        raise Refused(f"This names no {kind}.")
    return _path(name) if kind == FILE else name


def _unwrapped(text: str) -> str:
    wrapped = WRAPPED.fullmatch(text)
    return next(filter(None, wrapped.groups())) if wrapped else text


def _code(span: str) -> str:
    return "".join(token.content for token in MARKDOWN.parseInline(span)[0].children or ())


def _spans(value: str) -> tuple[list[str], str]:
    names = []
    while True:
        if not (span := CODE.match(value)):
            raise Refused("A backtick is not closed on this line. Several lines go in a fenced block.")
        names.append(_code(span[0]))
        value = value[span.end() :]
        if not (joiner := JOINER.match(value)):
            break
        value = value[joiner.end() :]
    rest = value.strip()
    if NEEDLESS.fullmatch(rest):
        return names, ""
    if rest[0] not in "(-–—#:":
        raise Refused(f"“{rest[:80]}” cannot be checked. Put a remark in brackets, or test it by a command.")
    return names, rest


def _bare(line: Line, value: str) -> list[str]:
    if line.kind == COMMAND:
        # Without this, the shell would look for one program with the whole text as its name.
        return [_unwrapped(value)]
    between = r",\s(?:and\s)?" + (r"|\sand\s" if line.kind == FILE else "")
    names = re.split(between, value) if line.plural else [value]
    names = [re.sub(r"\\([_*\[\]()#])", r"\1", _unwrapped(name.strip())) for name in names]
    is_quoted = not line.value.startswith(value[:1])
    for name in names if line.kind == FILE and not is_quoted else ():
        if re.search(rf"{SUFFIX}[,;:]?\s|\]\(", name) or (
            " " in name and not re.search(rf"{SUFFIX}$|\*$", name)
        ):
            raise Refused(
                f"It is unclear which part of “{name[:80]}” is a file's name. Put each in backticks."
            )
    return names


def _path(name: str) -> str:
    if placeholder := PLACEHOLDER.search(name):
        raise Refused(f"Nothing fills in {placeholder[0][:80]}. Write * for a part of the name that varies.")
    if name.startswith("data/"):
        raise Refused(f"Write /{name} for your files, or /shared/{name} for the run's.")
    if name.endswith("/") or name.strip("/") in VOLUMES:
        raise Refused(f"{name} is a folder. For any file in it, write “{name.rstrip('/')}/*”.")
    is_elsewhere = name.startswith(("~", "\\")) or re.match(r"[A-Za-z]+:[/\\]", name)
    if not name.startswith(("/", "shared/")):
        name = name if is_elsewhere else f"/shared/{name.removeprefix('./')}"
    names = disk.split(name)
    if names[0] not in VOLUMES:
        raise Refused(f"{name} cannot be checked. A file must be under /shared or /data.")
    if len(names) == 1:
        raise Refused("This names no file.")
    return "/" + "/".join(names)
