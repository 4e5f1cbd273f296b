"""The ways in which a delivery goes out. Each is a module with these functions."""

from typing import Protocol

from core.deliveries.channels import mail, webhook
from core.deliveries.models import Channel, Delivery


class Carrier(Protocol):
    def read_target(self, written: str) -> str:
        """What a person typed, as it is stored. Raises `Refused`."""

    def check(self, channel: Channel) -> None:
        """Raises `Refused`, with what to set, if nothing could be sent."""

    def send(self, delivery: Delivery) -> None:
        """Within a time limit, and with no query. Raises `Undelivered`, or `Refused` if no retry can help."""


CARRIERS: dict[str, Carrier] = {Channel.Kind.EMAIL: mail, Channel.Kind.WEBHOOK: webhook}
