"""Takes frames apart down to UDP and TCP, and joins fragments, without I/O."""

from __future__ import annotations

import struct
from typing import NamedTuple

from firmware_iface.forgetting import trim

Endpoint = tuple[bytes, int]
"""A packed IP address, and a port."""

_IPV4, _IPV6, _PPPOE = 0x0800, 0x86DD, 0x8864
_VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
_PPP_PROTOCOLS = (b"\x00\x21", b"\x00\x57")
# By link type: where the EtherType stands, if there is one, and where what it names begins.
_LINKS = {
    1: (12, 14),  # Ethernet
    113: (14, 16),  # Linux's `any`
    276: (0, 20),  # and its second version
    **dict.fromkeys((0, 108), (None, 4)),  # loopback on BSD and Windows
    **dict.fromkeys((12, 14, 101, 228, 229), (None, 0)),  # bare IP
}
_TCP, _UDP, _FRAGMENT = 6, 17, 44
_IP_IN_IP = (4, 41)  # as in DS-Lite
_EXTENSIONS = (0, 43, 60)
_FIRST_FREE_PORT = 1024
_MOST_UNFINISHED, _MOST_FRAGMENTS = 256, 64
_FRAGMENT_SECONDS = 5.0

_read_ipv4 = struct.Struct("!BxHHHxB2x4s4s").unpack_from
_read_ipv6 = struct.Struct("!4xHBx16s16s").unpack_from
_read_ports = struct.Struct("!HHH").unpack_from


class Datagram(NamedTuple):
    sender: Endpoint
    receiver: Endpoint
    payload: bytes
    sequence: int | None
    """TCP's; None for UDP."""


class Unwrapper:
    """It checks no sums, as a capture on the sender has them wrong. No call uses a port below 1024."""

    def __init__(self) -> None:
        self.unknown_link: int | None = None
        self.cut_short = 0
        """How many UDP packets had lost their ends."""
        self._fragments: dict[object, tuple[float, dict[int, tuple[bytes, bool]]]] = {}

    def unwrap(self, link_type: int, frame: bytes, now: float) -> Datagram | None:
        if link_type not in _LINKS:
            self.unknown_link = link_type
            return None
        type_at, at = _LINKS[link_type]
        if type_at is not None:
            kind = int.from_bytes(frame[type_at : type_at + 2])
            while kind in _VLAN_TAGS:
                kind, at = int.from_bytes(frame[at + 2 : at + 4]), at + 4
            if kind == _PPPOE and frame[at + 6 : at + 8] in _PPP_PROTOCOLS:
                at += 8
            elif kind != _IPV4 and kind != _IPV6:
                return None
        try:
            return self._from_ip(frame[at:], now, is_inner=False)
        except (struct.error, IndexError):
            return None

    def _from_ip(self, packet: bytes, now: float, *, is_inner: bool) -> Datagram | None:
        payload: bytes | None
        if packet[0] >> 4 == 4:
            first, length, number, place, protocol, sender, receiver = _read_ipv4(packet)
            payload = packet[4 * (first & 15) : length or None]  # A sender that lets its card cut TCP up writes 0.
            if place & 0x3FFF:
                payload = self._join(
                    (sender, receiver, number, protocol), 8 * (place & 0x1FFF), place & 0x2000, payload, now
                )
        elif packet[0] >> 4 == 6:
            length, protocol, sender, receiver = _read_ipv6(packet)
            payload = packet[40 : 40 + length if length else None]
            while payload and protocol in _EXTENSIONS:
                protocol, payload = payload[0], payload[8 + 8 * payload[1] :]
            if protocol == _FRAGMENT:
                protocol, place, number = struct.unpack_from("!BxHI", payload)
                payload = self._join((sender, receiver, number), place & ~7, place & 1, payload[8:], now)
        else:
            return None
        if payload and protocol in _IP_IN_IP and not is_inner:
            return self._from_ip(payload, now, is_inner=True)
        if not payload or (protocol != _UDP and protocol != _TCP):
            return None
        from_port, to_port, length = _read_ports(payload)
        if from_port < _FIRST_FREE_PORT or to_port < _FIRST_FREE_PORT:
            return None
        if protocol == _TCP:
            data, sequence = payload[4 * (payload[12] >> 4) :], int.from_bytes(payload[4:8])
            return Datagram((sender, from_port), (receiver, to_port), data, sequence) if data else None
        if length > len(payload):
            self.cut_short += 1
            return None
        return Datagram((sender, from_port), (receiver, to_port), payload[8:length], None)

    def _join(self, key: object, offset: int, has_more: int, data: bytes, now: float) -> bytes | None:
        began, pieces = self._fragments.get(key, (now, {}))
        if now - began > _FRAGMENT_SECONDS or len(pieces) >= _MOST_FRAGMENTS or offset + len(data) > 0xFFFF:
            began, pieces = now, {}
        pieces[offset] = data[:9000], bool(has_more)
        self._fragments[key] = began, pieces
        trim(self._fragments, _MOST_UNFINISHED)
        whole = b""
        while (piece := pieces.get(len(whole))) and piece[0]:
            whole += piece[0]
            if not piece[1]:
                del self._fragments[key]
                return whole
        return None
