"""The address rule, as a pure function. Nothing is dialled."""

import random
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest

from core.egress.addresses import is_public, may_dial, read_exception

PUBLIC = (
    "1.2.3.4 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.254 2a00::1 2600::5efe:102:304"
)
NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.0 172.31.255.255
    192.0.0.200 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 203.0.113.5 224.0.0.1 239.1.1.1 240.0.0.1
    255.255.255.255 :: ::1 ::1.2.3.4 ::ffff:0:10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 3fff::1
    5f00::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1 2600::5efe:10.0.0.1
"""


def test_public_addresses_and_the_rest():
    assert [each for each in PUBLIC.split() if not is_public(ip_address(each))] == []
    assert [each for each in NOT_PUBLIC.split() if is_public(ip_address(each))] == []


def test_an_ipv4_address_is_judged_the_same_inside_an_ipv6_one():
    dice = random.Random(5)
    listed = [ip_address(each) for each in f"{PUBLIC} {NOT_PUBLIC}".split() if ":" not in each]
    for inner in [*listed, *(IPv4Address(dice.getrandbits(32)) for _ in range(500))]:
        six_to_four = IPv6Address(0x2002 << 112 | int(inner) << 80 | 1)
        for outer in (IPv6Address(f"::ffff:{inner}"), IPv6Address(f"64:ff9b::{inner}"), six_to_four):
            assert is_public(outer) == is_public(inner), outer


@pytest.mark.parametrize(
    ("allowed", "host", "address", "port", "may"),
    [
        ("", "example.org", "1.2.3.4", 8080, True),
        ("", "example.org", "10.0.0.1", 443, False),
        ("wiki.lan", "wiki.lan", "10.0.0.1", 81, True),
        ("Wiki.LAN.", "wiki.lan", "10.0.0.1", 81, True),
        ("wiki.lan", "mywiki.lan", "10.0.0.1", 81, False),
        ("wiki.lan", "wiki.lan.example.org", "10.0.0.1", 81, False),
        ("wiki.lan:80", "wiki.lan", "10.0.0.1", 80, True),
        ("wiki.lan:80", "wiki.lan", "10.0.0.1", 81, False),
        ("*.lan", "a.b.lan", "10.0.0.1", 80, True),
        ("*.lan", "lan", "10.0.0.1", 80, False),
        ("*.lan", "plan", "10.0.0.1", 80, False),
        ("bücher.lan", "xn--bcher-kva.lan", "10.0.0.1", 80, True),
        ("10.0.0.1", "any.name", "10.0.0.1", 80, True),
        ("10.0.0.1", "any.name", "::ffff:10.0.0.1", 80, True),
        ("10.0.0.1", "any.name", "10.0.0.2", 80, False),
        ("10.0.0.7/24", "any.name", "10.0.0.200", 80, True),
        ("10.0.0.0/24", "any.name", "10.0.1.0", 80, False),
        ("10.0.0.0/24:443", "any.name", "10.0.0.1", 443, True),
        ("10.0.0.0/24:443", "any.name", "10.0.0.1", 80, False),
        ("fd00::/8", "any.name", "fd12::1", 80, True),
        ("fd00::/8", "any.name", "10.0.0.1", 80, False),
        ("[fd00::/8]:443", "any.name", "fd12::1", 443, True),
        ("[::1]:81", "::1", "::1", 81, True),
        ("[::1]:81", "::1", "::1", 80, False),
    ],
)
def test_what_the_operator_allows(allowed, host, address, port, may):
    assert may_dial(host, ip_address(address), port, map(read_exception, allowed.split())) is may
