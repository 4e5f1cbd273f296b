"""`network:` in an agent's file."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

from core.catalog.agent_file import parse_agent
from core.catalog.network import read_pattern


def agent(network):
    return parse_agent(Path("a.md"), False, f"---\ndescription: A\nnetwork: {network}\n---\nGo.".encode())


@pytest.mark.parametrize(
    ("written", "hosts"),
    [
        ('[git.example.com, "*.example.org"]', "git.example.com *.example.org"),
        ("\n  - Git.Example.com.\n  - '*.example.org'\n  - git.example.com", "git.example.com *.example.org"),
        ("git.example.com, *.example.org", "git.example.com *.example.org"),
        ("[git.example.com, “*.example.org”]", "git.example.com *.example.org"),
        ('[git.example.com:8443, "*.bücher.example:81"]', "git.example.com:8443 *.xn--bcher-kva.example:81"),
        ('[10.0.0.5, "[FD00::0:1]:81", "fd00::2", my_host]', "10.0.0.5 [fd00::1]:81 fd00::2 my_host"),
        ("[]", ""),
        ("false", ""),
    ],
)
def test_hosts_as_people_type_them(written, hosts):
    assert (agent(written).network, agent(written).problems) == (tuple(hosts.split()), ())


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("[https://git.example.com/a/b.git]", "Write only the host, 'git.example.com', and"),
        ("https://pat:word@git.example.com:8443/?a", "Write only the host, 'git.example.com:8443', and"),
        ("git@git.example.com:team/b.git", "Write only the host, 'git.example.com', and"),
        ("example.com/simple", "Write only the host, 'example.com', and"),
        ("[a.example, *.example.org]", 'Put quotes around what starts with a *, as in "*.example.org".'),
        ("*.example.org", 'as in "*.example.org"'),
        ("*", "Put quotes around"),
        ('"*"', "A * stands only before a domain"),
        ("git.*.com", "A * stands only before a domain"),
        (".example.org", "write '*.example.org'"),
        ("example.org:99999", "must be from 1 to 65535"),
        ("example.org:https", "must be from 1 to 65535"),
        ("10.0.0.0/8", "is a range"),
        ("example..org", "is not a host's name"),
        ("10.0.0", "is not a host's name"),
        ("true", "Name the hosts"),
        ("{host: a}", "Write network as a list"),
        (" ".join(f"h{n}.example" for n in range(201)), "The limit is 200"),
    ],
)
def test_a_slip_is_named_with_its_line(written, said):
    (problem,) = agent(written).problems
    assert said in problem.message
    assert (problem.line, problem.is_error) == (3, True)


def test_whatever_is_accepted_is_read_back_the_same():
    dice, accepted = random.Random(3), 0
    pieces = [
        "a",
        "B",
        "ü",
        "1",
        "80",
        "*",
        "*.",
        ".",
        ".",
        ":",
        "::",
        "[",
        "]",
        "/",
        "@",
        "%",
        "-",
        "\ud800",
        "。",
    ]
    for _ in range(5000):
        pattern = None
        with suppress(ValueError):
            pattern = read_pattern("".join(dice.choices(pieces, k=dice.randint(1, 6))))
        if pattern:
            accepted += 1
            assert str(pattern).isascii() and read_pattern(str(pattern)) == pattern
    assert accepted > 300
