"""The shell's way to the hosts that its agent may reach."""

from agent_tools.gateway import Gateway


def start(gateway: Gateway) -> None:
    pass
