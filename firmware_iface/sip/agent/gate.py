"""Who may call, and what is done about a flood: the kernel drops it before the stack can read or remember it."""

from __future__ import annotations

import os
import socket
import struct
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from firmware_iface.settings import SourceSettings
from firmware_iface.sip.agent.locating import is_own
from firmware_iface.sip.agent.sofia import heap_bytes

# The stack remembers each request for 32 s, in about 10 kB.
_STRANGERS_BYTES, _MOST_BYTES = 24 << 20, 96 << 20
_STRANGERS_STEPS = 200  # between two looks
_STRANGERS_CONNECTIONS = 600
_SHUT_SECONDS = 10.0

_ATTACH_FILTER = 26
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06  # classic BPF
_IP_HEADER = 2**32 - 0x100000
_SENDER_AT = {4: 12, 6: 8}
_WHOLE = 2**32 - 1

Networks = list[IPv4Network | IPv6Network]


class Gate:
    def __init__(self, source: SourceSettings, registrars: Iterable[str]) -> None:
        self.source, self._registrars = source, registrars
        self._open_at = 0.0
        self._passing: Networks | None = None

    def admits(self, host: str) -> bool:
        if self.source.peers or self.source.registrar:
            return any(ip_address(host) in network for network in self._named())
        return is_own(host)

    def look(self, now: float, steps: int) -> str | None:
        """`steps` are the stack's since the last look. Says what is being dropped."""
        held = heap_bytes()
        os.close(lowest_free := os.dup(0))
        if held > _STRANGERS_BYTES or steps > _STRANGERS_STEPS or lowest_free > _STRANGERS_CONNECTIONS:
            self._open_at = now + _SHUT_SECONDS
        passing = [] if held > _MOST_BYTES else self._named() if now < self._open_at else None
        if passing != self._passing:
            self._passing = passing
            self._filter(passing)
        return "is flooded with SIP messages, and drops them; calls go on being heard" if passing == [] else None

    def _named(self) -> Networks:
        named = [ip_network(each) for each in (*self.source.peers, *self._registrars)]
        if named or ip_address(self.source.address).is_loopback:
            return named or [ip_network("0.0.0.0/0"), ip_network("::/0")]
        return [ip_network("127.0.0.0/8"), ip_network("::1")]

    def _filter(self, passing: Networks | None) -> None:
        version = ip_address(self.source.address).version
        steps = [step for network in passing or () if network.version == version for step in _passes(network)]
        steps.append((_RETURN, 0, 0, _WHOLE if passing is None else 0))
        program = array("B", b"".join(struct.pack("HBBI", *step) for step in steps))
        for name in os.listdir("/proc/self/fd"):  # Sofia does not give its sockets out.
            with suppress(OSError), socket.fromfd(int(name), socket.AF_INET, socket.SOCK_DGRAM) as each:
                if each.getsockname()[1:2] == (self.source.port,):
                    each.setsockopt(
                        socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(steps), program.buffer_info()[0])
                    )


def _passes(network: IPv4Network | IPv6Network) -> Iterator[tuple[int, int, int, int]]:
    masks, words = (list(struct.iter_unpack("!I", each.packed)) for each in (network.netmask, network.network_address))
    for index, ((mask,), (word,)) in enumerate(zip(masks, words, strict=True)):
        yield _LOAD, 0, 0, _IP_HEADER + _SENDER_AT[network.version] + 4 * index
        yield _AND, 0, 0, mask
        yield _JUMP_IF_EQUAL, 0, 3 * (len(words) - index - 1) + 1, word
    yield _RETURN, 0, 0, _WHOLE
