"""Reads pcap and pcapng files. libpcap would refuse one that was taken on unlike interfaces, or merged from two."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from os.path import isfile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from firmware_iface.errors import SourceError

CAPTURE_SUFFIXES = frozenset({".pcap", ".pcapng", ".cap", ".eth"})

# The seconds in a tick, and the bytes before each packet. The last is what a Fritz!Box writes.
_PCAP = {0xA1B2C3D4: (1e-6, 16), 0xA1B23C4D: (1e-9, 16), 0xA1B2CD34: (1e-6, 24)}
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_RESOLUTION, _OFFSET = 9, 14
_GZIP = b"\x1f\x8b"
_MOST_BYTES = 16 << 20  # of one packet or block
_DAMAGED, _CUT_SHORT = "it is damaged", "it ends in the middle of a packet"


class Frame(NamedTuple):
    time: float
    link_type: int
    data: bytes


def is_capture(path: str) -> bool:
    """By its first bytes, or else by its name. A pipe is not looked into."""
    with suppress(OSError):
        if isfile(path):
            with open(path, "rb") as file:
                magic = file.read(4)
            if any(int.from_bytes(magic, order) in (*_PCAP, _SECTION) for order in ("big", "little")):
                return True
    return Path(path).suffix.lower() in CAPTURE_SUFFIXES


def frames_in(file: BinaryIO) -> Iterator[Frame]:
    """Raises SourceError where it can read no further."""
    magic = file.read(4)
    if int.from_bytes(magic) == _SECTION:
        return _from_pcapng(file)
    for order, mark in (("<", int.from_bytes(magic, "little")), (">", int.from_bytes(magic, "big"))):
        if mark in _PCAP:
            return _from_pcap(file, order, *_PCAP[mark])
    advice = "; unpack it first" if magic.startswith(_GZIP) else ""
    raise SourceError(f"it is neither pcap nor pcapng{advice}")


def _from_pcap(file: BinaryIO, order: str, tick: float, header_bytes: int) -> Iterator[Frame]:
    link_type = struct.unpack(f"{order}16xI", _exactly(file, 20))[0] & 0xFFFF
    read_header = struct.Struct(f"{order}III").unpack_from
    while header := file.read(header_bytes):
        if len(header) < header_bytes:
            raise SourceError(_CUT_SHORT)
        seconds, ticks, length = read_header(header)
        yield Frame(seconds + ticks * tick, link_type, _exactly(file, length))


def _from_pcapng(file: BinaryIO) -> Iterator[Frame]:
    interfaces: list[tuple[int, float, int]] = []
    order, time, head = "<", 0.0, _SECTION.to_bytes(4) + _exactly(file, 8)
    while head:
        try:
            if int.from_bytes(head[:4]) == _SECTION:
                order, interfaces = "<" if head[8:9] == b"\x4d" else ">", []
            kind, length = struct.unpack(f"{order}II4x", head)
            body = head[8:] + _exactly(file, length - len(head))
            if kind == _INTERFACE:
                interfaces.append(_interface(body[:-4], order))
            elif kind in (_PACKET, _OLD_PACKET):
                number, high, low, size = struct.unpack_from(f"{order}{'I' if kind == _PACKET else 'H2x'}III", body)
                link_type, tick, offset = interfaces[number]
                yield Frame(time := (high << 32 | low) * tick + offset, link_type, body[20 : 20 + size])
            elif kind == _SIMPLE_PACKET:
                yield Frame(time, interfaces[0][0], body[4:-4])
        except (struct.error, IndexError):
            raise SourceError(_DAMAGED if len(head) == 12 else _CUT_SHORT) from None
        head = file.read(12)


def _interface(body: bytes, order: str) -> tuple[int, float, int]:
    """Its link type, the seconds in a tick, and those to add."""
    tick, offset, at = 1e-6, 0, 8
    while at + 4 <= len(body):
        code, length = struct.unpack_from(f"{order}HH", body, at)
        if code == _RESOLUTION:
            tick = (2.0 if body[at + 4] & 128 else 10.0) ** -(body[at + 4] & 127)
        elif code == _OFFSET:
            (offset,) = struct.unpack_from(f"{order}q", body, at + 4)
        at += 4 + (length + 3) // 4 * 4
    return struct.unpack_from(f"{order}H", body)[0], tick, offset


def _exactly(file: BinaryIO, count: int) -> bytes:
    if not 0 <= count <= _MOST_BYTES:
        raise SourceError(_DAMAGED)
    if len(data := file.read(count)) < count:
        raise SourceError(_CUT_SHORT)
    return data
