"""Finds a registrar's addresses (RFC 3263), and this box's own. Sofia would not tell what it found, or why not."""

from __future__ import annotations

import ipaddress
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from firmware_iface.addresses import family_of
from firmware_iface.errors import SourceError
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.agent.certificates import certified_name
from firmware_iface.sip.agent.sofia import Hop

_PATIENCE_SECONDS = 4.0
_MOST_SERVERS = 8


def locate(source: SourceSettings, attempt: int) -> list[Hop]:
    """The registrar's, or its proxy's. It blocks. Each attempt has another first, which TLS has been tried on."""
    server, transport = urlsplit(f"//{source.proxy or source.registrar}"), source.transport or "udp"
    name = server.hostname or ""
    places = [(name, server.port)] if server.port else _services(name, transport)
    hops: list[Hop] = []
    for host, port in places:
        with suppress(OSError, UnicodeError):
            found = socket.getaddrinfo(host, port, family_of(source.address), socket.SOCK_DGRAM)
            hops += [Hop(str(each[4][0]), port, transport) for each in found]
    if not hops:
        version = 6 if ":" in source.address else 4
        raise SourceError(f"{name} has no IPv{version} address; check its spelling, and the box's network and DNS")
    hops = hops[attempt % len(hops) :] + hops[: attempt % len(hops)]
    if ipaddress.ip_address(source.address).is_loopback and not is_own(hops[0].host):
        raise SourceError(f"the line is on loopback; make its source sip:0.0.0.0:{source.port}")
    if transport == "tls":
        hops[0] = hops[0]._replace(certified=certified_name(source, name, hops[0].host, hops[0].port))
    return hops


def address_facing(host: str, bound: str) -> str | None:
    """This box's, as that host sees it but for NAT. None if there is no route. Nothing is sent."""
    if not ipaddress.ip_address(bound).is_unspecified:
        return bound
    with suppress(OSError), socket.socket(family_of(bound), socket.SOCK_DGRAM) as probe:
        probe.connect((host, 9))
        return str(probe.getsockname()[0])
    return None


def is_own(host: str) -> bool:
    if ipaddress.ip_address(host).is_loopback:
        return True
    return address_facing(host, "::" if ":" in host else "0.0.0.0") == host


def _services(name: str, transport: str) -> list[tuple[str, int]]:
    """Some providers' names have only SRV records."""
    plain = [(name, 5061 if transport == "tls" else 5060)]
    if "." not in name or name.replace(".", "").isdecimal():
        return plain
    from dns import exception, resolver

    service = "_sips._tcp" if transport == "tls" else f"_sip._{transport}"
    try:
        records: Any = resolver.resolve(f"{service}.{name}", "SRV", lifetime=_PATIENCE_SECONDS)
    except (exception.DNSException, OSError):
        return plain
    ranked = sorted(records, key=lambda record: (record.priority, -record.weight, record.target))
    return [(str(record.target).removesuffix("."), record.port) for record in ranked[:_MOST_SERVERS]]
