"""Telling the person at the terminal."""

import sys


class LaunchError(Exception):
    """Readyroom cannot start. The message says why, and what to change."""


def progress(message: str) -> None:
    """Standard output is kept for a command's result."""
    print(message, file=sys.stderr, flush=True)
