"""What `check_agents` and `check_skills` print."""

from collections.abc import Callable, Sequence

from core.catalog.problems import Problem, printable


def print_checks(checks: Sequence[tuple[str, Sequence[Problem]]], write: Callable[[str], None]) -> int:
    """Print each name with its problems, and return how many have errors."""
    failed = 0
    for name, problems in checks:
        has_errors = any(problem.is_error for problem in problems)
        failed += has_errors
        write(f"{printable(name)}: {'unusable' if has_errors else 'ok'}")
        for problem in problems:
            write(f"  {'error' if problem.is_error else 'warning'}: {problem}")
    return failed
