"""How the `literal` model reads a briefing: `##` stages, `@agent` tasks, fenced shell blocks."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.briefings import must_deliver

MARKDOWN = MarkdownIt("commonmark")
TASK = re.compile(r"([*_]{0,2})@([A-Za-z0-9](?:[\w-]*[A-Za-z0-9])?)[:,]?\1[:,]?[^\S\n]*")
SHELLS = {"sh", "bash", "shell"}


@dataclass
class Task:
    line: int
    agent: str
    text: str = ""


@dataclass
class Stage:
    title: str
    tasks: list[Task] = field(default_factory=list)


@dataclass
class Plan:
    stages: list[Stage]
    stray_blocks: list[int]


def read(briefing: str) -> Plan:
    lines = re.split(r"\r\n|\r|\n", briefing.removeprefix("\ufeff"))
    for line in must_deliver.read(briefing).lines:
        lines[line - 1] = ""
    tokens = MARKDOWN.parse("\n".join(lines))
    stages, stray = [Stage("")], []
    task: Task | None = None
    quoted = 0

    def close(end: int) -> None:
        if task:
            # Taken out of a nested list, an indented task would read as one block of code.
            indent = re.split(r"[^ \t]", lines[task.line - 1])[0]
            own = (line.removeprefix(indent) for line in lines[task.line - 1 : end])
            task.text = "\n".join(own).strip("\n")

    for index, token in enumerate(tokens):
        quoted += token.nesting if token.tag == "blockquote" else 0
        if token.map is None or quoted:
            continue
        start = token.map[0]
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.level == 0:
            close(start)
            task = None
            stages.append(Stage(tokens[index + 1].content))
        elif token.type == "paragraph_open" and (mention := TASK.match(tokens[index + 1].content)):
            close(start)
            lines[start] = lines[start].replace(mention[0], "", 1)
            task = Task(start + 1, mention[2])
            stages[-1].tasks.append(task)
        elif task is None and _is_shell(token):
            stray.append(start + 1)
    close(len(lines))
    return Plan([stage for stage in stages if stage.tasks], stray)


def commands(task: str) -> list[str]:
    return [token.content for token in MARKDOWN.parse(task) if _is_shell(token)]


def _is_shell(token: Token) -> bool:
    return token.type == "fence" and next(iter(token.info.lower().split()), "") in SHELLS
