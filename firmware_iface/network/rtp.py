"""RTP's packets (RFC 3550), without I/O: reading them, putting them in order, and making them."""

import random
import struct
from typing import NamedTuple

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.codings import Coding
from firmware_iface.resampler import Resampler

MAX_PACKET_BYTES = 8192
REORDER_SECONDS = 0.08

_HEADER = struct.Struct("!BBHII")
_RTCP_TYPES = range(64, 96)  # as RFC 5761 sets them aside
_MAX_WAITING = 200
_MAX_SEQUENCE_JUMP = 3000


class Packet(NamedTuple):
    payload_type: int
    sequence: int
    timestamp: int
    source: int
    payload: bytes
    marker: bool


class Format(NamedTuple):
    payload_type: int
    coding: Coding
    rate: int


def parse_packet(data: bytes) -> Packet | None:
    """None for whatever is not a well-formed RTP packet."""
    if len(data) < _HEADER.size:
        return None
    flags, marked_type, sequence, timestamp, source = _HEADER.unpack_from(data)
    start = _HEADER.size + 4 * (flags & 15)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4], "big")
    end = len(data) - (data[-1] if flags & 0x20 else 0)
    if flags >> 6 != 2 or start > end or marked_type & 127 in _RTCP_TYPES:
        return None
    return Packet(marked_type & 127, sequence, timestamp, source, data[start:end], marked_type > 127)


def signed(difference: int, bits: int) -> int:
    half = 1 << bits - 1
    return (difference + half) % (2 * half) - half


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


class RtpWriter:
    """Makes packets in the format that the far end sends."""

    def __init__(self, format: Format) -> None:
        self._format = format
        self._resampler = Resampler(RATE, format.rate)
        self._source, self._sequence, self._timestamp = (random.getrandbits(bits) for bits in (32, 16, 32))
        self._sent_until: float | None = None

    def packet(self, samples: Samples, now: float) -> bytes:
        silence = 0.0 if self._sent_until is None else max(0.0, now - self._sent_until)
        marker = 128 if self._sent_until is None or silence else 0
        self._sent_until = max(now, self._sent_until or now) + len(samples) / RATE
        converted = np.ravel(self._resampler.convert(samples[:, None]))
        timestamp = (self._timestamp + round(silence * self._format.rate)) & 0xFFFFFFFF
        self._sequence, self._timestamp = (self._sequence + 1) & 0xFFFF, timestamp + len(converted)
        header = _HEADER.pack(0x80, marker | self._format.payload_type, self._sequence, timestamp, self._source)
        return header + self._format.coding.encode(converted)
