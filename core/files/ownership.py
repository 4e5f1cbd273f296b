"""Who a sandbox runs as."""

import os

UNPRIVILEGED = 10001


def sandbox_user() -> tuple[int, int]:
    """The user and group that own the data, or a fixed ordinary pair where that is root."""
    if os.getuid() == 0:
        return UNPRIVILEGED, UNPRIVILEGED
    return os.getuid(), os.getgid()
