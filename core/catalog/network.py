"""The hosts that an agent's shell may reach, and how any list of hosts is written."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

import httpx

from core.catalog.frontmatter import Value, words_of
from core.catalog.problems import Findings, quoted

EXAMPLE = '[git.example.com, "*.example.org"]'
MAX_HOSTS = 200
NAME = re.compile(r"(?=.{1,253}\Z)([a-z0-9_-]{1,63}\.)*(?![0-9]+\Z)[a-z0-9_-]{1,63}")
WITH_PORT = re.compile(r"(\[.*\](?:/\d+)?|[^:]*):([^:]*)")
PASTED = re.compile(r"(?:[a-z+]+://)?(?:[^/@]*@)?(\[[^/]*\]|[^/?#:@]+)(:\d+(?![^/?#]))?")


@dataclass(frozen=True)
class Pattern:
    """A host, or with `*.` all hosts below one, on one port or on any."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        return host_and_port(self.host, self.port) if self.port else self.host

    def matches(self, host: str, port: int) -> bool:
        """`host` is from `plain_host`."""
        if self.host.startswith("*."):
            named = host.endswith(self.host[1:]) and ":" not in host
        else:
            named = host == self.host
        return named and self.port in (None, port)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def plain_host(written: str) -> str:
    """One spelling for each host: ASCII, lower case, no final dot or brackets. Raises `ValueError`."""
    with suppress(ValueError):
        if "%" not in written:
            return str(ip_address(written.removeprefix("[").removesuffix("]")))
    with suppress(httpx.InvalidURL, UnicodeError):
        name = written.lower() if written.isascii() else httpx.URL(host=written).raw_host.decode()
        if NAME.fullmatch(name := name.removesuffix(".")):
            return name
    raise ValueError(f"{quoted(written)} is not a host's name or address.")


def split_port(written: str) -> tuple[str, int | None]:
    if not (parts := WITH_PORT.fullmatch(written)):
        return written, None
    if not (re.fullmatch("[0-9]{1,5}", parts[2]) and 0 < int(parts[2]) < 65536):
        raise ValueError(f"The port in {quoted(written)} must be from 1 to 65535. Leave it out for any port.")
    return parts[1], int(parts[2])


def read_pattern(written: str) -> Pattern:
    """Raises `ValueError`, with what to write."""
    if re.fullmatch(r"[\da-f:.]+/\d+", written):
        raise ValueError(f"{quoted(written)} is a range. Name each host.")
    if re.search("[/@]", written) and (pasted := PASTED.match(written)):
        host = quoted(pasted[1] + (pasted[2] or ""))
        raise ValueError(f"Write only the host, {host}, and not a URL. All of a host is allowed, or none.")
    host, port = split_port(written)
    if host.startswith("."):
        raise ValueError(f"For the hosts below a name, write {quoted('*' + written)}, with the quotes.")
    below = "*." if host.startswith("*.") else ""
    if "*" in host.removeprefix(below) or host == "*.":
        raise ValueError(
            f'{quoted(written)} cannot be allowed. A * stands only before a domain, as in "*.example.org".'
        )
    return Pattern(below + plain_host(host.removeprefix(below)), port)


def read_network(value: Value | None, findings: Findings) -> tuple[str, ...]:
    hosts = []
    for written, line in words_of(value, "network", EXAMPLE, findings).items():
        if written in ("true", "yes", "on", "all", "any"):
            findings.error(line, f"Name the hosts that the shell may reach, such as {EXAMPLE}.")
        elif written not in ("false", "no", "off", "none"):
            try:
                hosts.append(str(read_pattern(written)))
            except ValueError as fault:
                findings.error(line, str(fault))
    if value and len(hosts) > MAX_HOSTS:
        findings.error(value.line, f"The limit is {MAX_HOSTS} hosts. A wildcard stands for many.")
    return tuple(dict.fromkeys(hosts))
