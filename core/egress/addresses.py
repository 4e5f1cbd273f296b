"""Which addresses may be dialled. Nothing here touches the network or the settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from core.catalog.network import Pattern, read_pattern, split_port

Address = IPv4Address | IPv6Address

GLOBAL_UNICAST = IPv6Network("2000::/3")
NAT64 = IPv6Network("64:ff9b::/96")
ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
# `is_global` passes these in some versions of Python or in all. The last is Azure's door to a machine's host.
NOT_PUBLIC = [
    ip_network(each)
    for each in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20", "168.63.129.16/32")
]


def is_public(address: Address) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv6Address):
        last_four = IPv4Address(address.packed[12:])
        if inner := address.ipv4_mapped or address.sixtofour or (address in NAT64 and last_four):
            return is_public(inner)
        if address not in GLOBAL_UNICAST or (address.packed[8:12] in ISATAP and not is_public(last_four)):
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in NOT_PUBLIC)


@dataclass(frozen=True)
class Range:
    network: IPv4Network | IPv6Network
    port: int | None

    def holds(self, address: Address, port: int) -> bool:
        mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
        return (mapped or address) in self.network and self.port in (None, port)


def read_exception(written: str) -> Pattern | Range:
    """An entry of READYROOM_PRIVATE_HOSTS. Raises `ValueError`."""
    try:
        host, port = split_port(written)
        return Range(ip_network(host.replace("[", "").replace("]", ""), strict=False), port)
    except ValueError:
        return read_pattern(written)


def may_dial(host: str, address: Address, port: int, exceptions: Iterable[Pattern | Range]) -> bool:
    """`address` is one that `host` was found to have."""
    return is_public(address) or any(
        each.holds(address, port) if isinstance(each, Range) else each.matches(host, port)
        for each in exceptions
    )
