"""Turning pages and documents into text. The runner imports only `calling`."""

REFUSED = 3  # The exit code with which a parser's process says that its output is an `Unreadable`.


class Unreadable(Exception):
    """The message tells the model why, and what to try."""
