"""The hosts that an agent's shell may reach."""

from core.catalog.frontmatter import Value, words_of
from core.catalog.problems import Findings


def read_network(value: Value | None, findings: Findings) -> tuple[str, ...]:
    return tuple(words_of(value, "network", "[git.example.com]", findings))
