"""Cuts a file into the recordings that were joined in it, each as a nameless file for the library.

FFmpeg believes a WAV's stated length, which is wrong if the file was never closed, and waits for 64 kB of a live one.
It stops where a chained Ogg changes its rate or codec. Given no name, it has nothing that it could take for a URL.
"""

import io
import math
import os
import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from firmware_iface.errors import SourceError

_MAX_HEADER_BYTES = 16 << 20
_PLACEHOLDER_BYTES = 0x7FFF0000
_MISCOUNTED_SECONDS = 0.1  # Some programs count the header, or a last block, among the samples.
_OGG_HEAD_BYTES, _LONGEST_OGG_PAGE = 27, 65_307
_HEAD_BYTES = 8  # of a chunk: its name and size
_EXTENSIBLE = 0xFFFE
_CHUNK_NAME = re.compile(rb"\w[\w ]{3}")
_APPENDED = (b"LIST", b"id3 ", b"ID3", b"TAG", b"RIFF", b"RIFX")  # Programs add these without correcting the header.
_FIRST_OGG_PAGE = re.compile(rb"OggS\0\x02\0{8}.{4}\0{4}.{4}\x01", re.DOTALL)  # of a track: one short packet
_FLAC_HEAD = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_MAX_PACKET_BYTES = 1 << 20
_SCAN_BYTES, _SCAN_OVERLAP = 1 << 18, 64


class Layout(NamedTuple):
    """The start of a WAV's format chunk."""

    tag: int
    channels: int
    rate: int
    bytes_a_second: int
    block_bytes: int
    bits: int


class Wav:
    """Its samples to their real end: the stated one if a chunk begins there, and otherwise that of the file."""

    def __init__(self, stream: io.BufferedReader, start: bytes) -> None:
        self._stream, length, layout = stream, len(start), b""
        self._order: Literal["big", "little"] = "big" if start.startswith(b"RIFX") else "little"
        while len(head := stream.read(_HEAD_BYTES)) == _HEAD_BYTES:
            name, size = head[:4], self.size_in(head)
            if name == b"data" or (length := length + len(head) + size + size % 2) > _MAX_HEADER_BYTES:
                break
            body = stream.read(size + size % 2)
            layout = body if name == b"fmt " else layout
        if not head.startswith(b"data") or len(head) < _HEAD_BYTES or len(layout) < 16:
            raise SourceError("its WAV header is damaged or cut short")
        if self._order == "big":  # FFmpeg would take the samples for little-endian.
            tag, *others = struct.unpack_from(">HHIIHH", layout)
            layout = struct.pack("<HHIIHH", max(layout[24:28], default=0) if tag == _EXTENSIBLE else tag, *others)
        self.header = b"RIFF\0\0\0\0WAVEfmt %sdata\0\0\0\0" % (len(layout).to_bytes(4, "little") + layout)
        self.loss: str | None = None
        """Once it has been read: that it was cut short."""
        self.following = b""
        """The head of the chunk after the samples."""
        self.layout = Layout(*struct.unpack_from("<HHIIHH", layout))
        _, channels, _, _, block_bytes, bits = self.layout
        self._block_bytes = math.lcm(block_bytes or 1, channels * (bits // 8) or 1)
        self._swapped_bytes = bits // 8 if self._order == "big" else 0
        self._stated, whole = size, self.size_in(start)
        self._room_after = whole - length - len(head) - size if whole < _PLACEHOLDER_BYTES else -1

    @property
    def position(self) -> int:
        """In the whole file, if it is an ordinary one."""
        return self._stream.tell()

    def packets(self, seconds: float) -> Iterator[bytes]:
        """Whole blocks of the codec, as soon as they have come."""
        held, size = b"", min(int(seconds * max(self.layout.bytes_a_second, 1000)) + 1, _MAX_PACKET_BYTES)
        for data in self._pieces(size):
            held += data
            if whole := len(held) - len(held) % self._block_bytes:
                yield self._little_endian(held[:whole])
                held = held[whole:]
        if held and not self._swapped_bytes:
            yield held

    def size_in(self, head: bytes) -> int:
        return int.from_bytes(head[4:_HEAD_BYTES], self._order)

    def _little_endian(self, data: bytes) -> bytes:
        width = self._swapped_bytes
        return np.frombuffer(data, np.uint8).reshape(-1, width)[:, ::-1].tobytes() if width else data

    def _pieces(self, size: int) -> Iterator[bytes]:
        stream, left = self._stream, self._stated
        while left and (data := stream.read1(min(size, left))):
            left -= len(data)
            yield data
        pace = max(self.layout.bytes_a_second, 1000)
        if self._stated < _PLACEHOLDER_BYTES and left > _MISCOUNTED_SECONDS * pace:
            self.loss = f"it ends after {(self._stated - left) / pace:.1f} of its {self._stated / pace:.1f} s"
        padding = stream.read(1) if self._stated % 2 and stream.peek()[:1] == b"\0" else b""
        head = stream.read(_HEAD_BYTES)
        fits = self.size_in(head) <= self._room_after
        if not head or head.startswith(_APPENDED) or (fits and _CHUNK_NAME.match(head)):
            self.following = head
        else:
            yield padding + head
            yield from iter(lambda: stream.read1(size), b"")


class Pipe:
    """Any other format that can be read strictly forwards."""

    position, loss = 0, None

    def __init__(self, stream: io.BufferedReader, start: bytes) -> None:
        self._stream, self._start = stream, start

    def read(self, size: int) -> bytes:
        data, self._start = self._start[:size] or self._stream.read1(size), self._start[size:]
        return data


class Window:
    """A stretch of an ordinary file."""

    def __init__(self, descriptor: int, start: int, end: int) -> None:
        self._descriptor, self._start, self.length, self._position = descriptor, start, end - start, 0

    def read(self, size: int) -> bytes:
        size = max(min(size, self.length - self._position), 0)
        data = os.pread(self._descriptor, size, self._start + self._position) if size else b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.length)[whence], 0)
        return self._position

    def tell(self) -> int:
        return self._position

    @property
    def position(self) -> int:
        """In the whole file."""
        return self._start + self._position

    @property
    def loss(self) -> str | None:
        """An Ogg states no length, and many recorders leave out its end mark, but none leaves half a page."""
        if os.pread(self._descriptor, 4, self._start) != b"OggS":
            return None
        size = min(self.length, _LONGEST_OGG_PAGE)
        tail = os.pread(self._descriptor, size, self._start + self.length - size)
        page = tail[max(tail.rfind(b"OggS\0"), 0) :]
        body_at = _OGG_HEAD_BYTES + sum(page[_OGG_HEAD_BYTES - 1 : _OGG_HEAD_BYTES])
        is_cut = page.startswith(b"OggS") and len(page) < body_at + sum(page[_OGG_HEAD_BYTES:body_at])
        return "it was cut short" if is_cut else None


Part = Wav | Window | Pipe


def parts_of(stream: io.BufferedReader) -> Iterator[Part]:
    """Each must be read to its end before the next is asked for."""
    if not (start := stream.read(12)):
        raise SourceError("it is empty")
    if start.startswith((b"RIFF", b"RIFX")) and start.endswith(b"WAVE"):
        yield from _wavs(stream, start)
    elif not stream.seekable():
        yield Pipe(stream, start)
    else:
        descriptor, origin = stream.fileno(), stream.tell() - len(start)
        for begin, end in pairwise([origin, *_joints(descriptor, origin, start), stream.seek(0, os.SEEK_END)]):
            yield Window(descriptor, begin, end)


def _joints(descriptor: int, origin: int, start: bytes) -> list[int]:
    """Where each recording but the first begins. The first pages of one Ogg's tracks stand side by side."""
    if start.startswith(b"fLaC"):
        return list(_matches(descriptor, origin + 1, _FLAC_HEAD))
    if start.startswith(b"OggS"):
        first_pages = [origin, *_matches(descriptor, origin + 1, _FIRST_OGG_PAGE)]
        return [page for before, page in pairwise(first_pages) if page != _end_of_first_page(descriptor, before)]
    return []


def _end_of_first_page(descriptor: int, at: int) -> int:
    """Its head ends with the length of its one packet."""
    return at + _OGG_HEAD_BYTES + 1 + int.from_bytes(os.pread(descriptor, 1, at + _OGG_HEAD_BYTES))


def _wavs(stream: io.BufferedReader, head: bytes) -> Iterator[Wav]:
    while head[8:] == b"WAVE":
        yield (wav := Wav(stream, head))
        head = wav.following
        while len(head) == _HEAD_BYTES and not head.startswith(b"RIF"):
            size = wav.size_in(head)
            stream.read(min(size + size % 2, _MAX_HEADER_BYTES))
            head = stream.read(_HEAD_BYTES)
        head += stream.read(4)


def _matches(descriptor: int, start: int, pattern: re.Pattern[bytes]) -> Iterator[int]:
    while data := os.pread(descriptor, _SCAN_BYTES + _SCAN_OVERLAP, start):
        yield from (start + match.start() for match in pattern.finditer(data) if match.start() < _SCAN_BYTES)
        start += _SCAN_BYTES
