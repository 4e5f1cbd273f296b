from core.lib.errors import Refused


class Blocked(Refused):
    """Refused by a rule or a limit of ours, which a person can change."""

    def __init__(self, host: str, cause: str, remedy: str) -> None:
        super().__init__(f"Refused {host}. {cause} {remedy}")
        self.host, self.cause, self.remedy = host, cause, remedy


class TooSlow(Blocked):
    """By the time limit, which the same host may keep on another day."""
