"""RTP's packets (RFC 3550), without I/O: reading them, and putting them in order."""

import struct
from typing import NamedTuple

MAX_PACKET_BYTES = 8192
REORDER_SECONDS = 0.08

HEADER = struct.Struct("!BBHII")
_RTCP_TYPES = range(64, 96)  # as RFC 5761 sets them aside
_SRTP_TAG_BYTES = (4, 10, 16)
_TICKS_IN_5_MS = 40
_MAX_WAITING = 200
_MAX_SEQUENCE_JUMP = 3000


class Packet(NamedTuple):
    payload_type: int
    sequence: int
    timestamp: int
    source: int
    payload: bytes
    marker: bool


def source_in(data: bytes) -> bytes | None:
    """The source's number, if it begins as RTP does. For a look at every packet that passes."""
    is_rtp = HEADER.size <= len(data) <= MAX_PACKET_BYTES and data[0] >> 6 == 2 and data[1] & 127 not in _RTCP_TYPES
    return data[8:12] if is_rtp else None


def parse_packet(data: bytes) -> Packet | None:
    """None for whatever is not a well-formed RTP packet."""
    if len(data) < HEADER.size:
        return None
    flags, marked_type, sequence, timestamp, source = HEADER.unpack_from(data)
    start = HEADER.size + 4 * (flags & 15)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4], "big")
    end = len(data) - (data[-1] if flags & 0x20 else 0)
    if flags >> 6 != 2 or start > end or marked_type & 127 in _RTCP_TYPES:
        return None
    return Packet(marked_type & 127, sequence, timestamp, source, data[start:end], marked_type > 127)


def signed(difference: int, bits: int) -> int:
    half = 1 << bits - 1
    return (difference + half) % (2 * half) - half


def has_srtp_tag(last: Packet, packet: Packet) -> bool:
    """For G.711 and G.722, which have a byte for each tick: SRTP adds a tag to each packet.

    A timestamp that is merely early would leave as many bytes over, but not in a step of whole 5 ms.
    """
    step, size = packet.timestamp - last.timestamp, len(packet.payload)
    return size - step in _SRTP_TAG_BYTES and step % _TICKS_IN_5_MS == 0 and size == len(last.payload)


class Reorderer:
    """Puts one sender's packets in order, once each. Only a missing packet makes the later ones wait."""

    def __init__(self, first: Packet) -> None:
        self.waiting: dict[int, tuple[Packet, float]] = {}
        # The first to arrive may not be the first sent, so the start is treated as a hole.
        self._next = first.sequence - _MAX_WAITING
        self._stray: Packet | None = None

    def add(self, packet: Packet, now: float) -> None:
        ahead = signed(packet.sequence - self._next, 16)
        if -_MAX_WAITING <= ahead < _MAX_SEQUENCE_JUMP:
            if ahead >= 0:
                self.waiting.setdefault(self._next + ahead, (packet, now))
        elif self._stray and signed(packet.sequence - self._stray.sequence, 16) == 1:
            self._next = self._stray.sequence  # Two in a row: the sender has begun to count afresh.
            self.waiting = {self._next: (self._stray, now), self._next + 1: (packet, now)}
            self._stray = None
        else:
            self._stray = packet

    def take(self, now: float) -> list[tuple[Packet, int]]:
        """The packets that are due, each with how many were lost just before it."""
        due = []
        while self.waiting:
            lost = 0
            if self._next not in self.waiting:
                oldest = min(arrival for _, arrival in self.waiting.values())
                if now - oldest < REORDER_SECONDS and len(self.waiting) < _MAX_WAITING:
                    break
                lost, self._next = min(self.waiting) - self._next, min(self.waiting)
            due.append((self.waiting.pop(self._next)[0], lost))
            self._next += 1
        return due
