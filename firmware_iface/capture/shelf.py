"""Keeps the audio of a capture file's calls until each has ended, in little memory however long they last."""

import weakref
from tempfile import SpooledTemporaryFile

from firmware_iface.audio import RATE

BLOCK_SAMPLES = 2 * RATE

_BLOCK_BYTES = 2 * BLOCK_SAMPLES
_SILENCE = bytes(_BLOCK_BYTES)
_MOST_IN_MEMORY = 16 << 20


class Shelf:
    """Blocks of audio. Past some megabytes they go to a temporary file, which has no name. Raises OSError."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)  # A call may outlast the reading of its capture.
        self._places = 0
        self._free: list[int] = []

    def put(self, block: bytearray) -> int:
        """Gives its place."""
        place = self._free.pop() if self._free else self._places
        self._places = max(self._places, place + 1)
        self._file.seek(place * _BLOCK_BYTES)
        self._file.write(block)
        return place

    def take(self, place: int) -> bytes:
        self._free.append(place)
        self._file.seek(place * _BLOCK_BYTES)
        return self._file.read(_BLOCK_BYTES)


class ShelvedAudio:
    """One party's. A block of nothing but silence takes no room."""

    def __init__(self, shelf: Shelf, length: int) -> None:
        self.length = length
        """In samples. Move it to add silence, or to take silence back."""
        self._shelf = shelf
        self._places: dict[int, int] = {}
        """By the block's number."""
        self._last_number, self._last = -1, bytearray()

    def add(self, pcm: bytes) -> None:
        if pcm == bytes(len(pcm)):
            self.length += len(pcm) // 2
            return
        while pcm:
            number, at = divmod(2 * self.length, _BLOCK_BYTES)
            if number != self._last_number:
                if self._last:
                    self._places[self._last_number] = self._shelf.put(self._last)
                self._last_number, self._last = number, bytearray(_BLOCK_BYTES)
            part, pcm = pcm[: _BLOCK_BYTES - at], pcm[_BLOCK_BYTES - at :]
            self._last[at : at + len(part)] = part
            self.length += len(part) // 2

    def take(self, number: int) -> bytes:
        """The block with that number. Each can be had once."""
        if number in self._places:
            return self._shelf.take(self._places.pop(number))
        return bytes(self._last) if number == self._last_number else _SILENCE
