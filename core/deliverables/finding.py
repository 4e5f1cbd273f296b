from typing import Any, NamedTuple


class Finding(NamedTuple):
    """How one check came out, with its evidence."""

    passed: bool
    detail: str
    files: tuple[dict[str, Any], ...] = ()
    exit_code: int | None = None
    output: str = ""
