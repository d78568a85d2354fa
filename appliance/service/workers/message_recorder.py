"""Gathers a caller's message, and finds its end."""

from __future__ import annotations

import numpy as np

from appliance.service.workers.backlog import BYTES_PER_SECOND

_BLOCK_BYTES = BYTES_PER_SECOND // 10
_QUIET_RMS = 150  # about -47 dBFS
_FIRST_WORD_SECONDS, _PAUSE_SECONDS, _MARGIN_SECONDS = 8, 4, 1
_BEEP_BYTES = 7 * _BLOCK_BYTES  # in which the beep's echo may come back, and is not the caller speaking
_LEAST_LOUD_BLOCKS = 3  # more than the click of a hang-up


class MessageRecorder:
    def __init__(self, longest_seconds: float) -> None:
        self._most_bytes = 2 * round(longest_seconds * BYTES_PER_SECOND / 2)
        self._pcm = bytearray()
        self._measured = _BEEP_BYTES
        self._loud_until = self._loud_blocks = 0

    def add(self, pcm: bytes) -> None:
        self._pcm += pcm
        while (end := self._measured + _BLOCK_BYTES) <= len(self._pcm):
            if np.frombuffer(self._pcm[self._measured : end], np.int16).std() > _QUIET_RMS:
                self._loud_until, self._loud_blocks = end, self._loud_blocks + 1
            self._measured = end

    @property
    def is_over(self) -> bool:
        patience = _PAUSE_SECONDS if self._loud_blocks >= _LEAST_LOUD_BLOCKS else _FIRST_WORD_SECONDS
        return len(self._pcm) >= min(self._most_bytes, self._loud_until + patience * BYTES_PER_SECOND)

    def message(self) -> bytes:
        """Empty if nothing was said."""
        end = min(self._loud_until + _MARGIN_SECONDS * BYTES_PER_SECOND, self._most_bytes)
        return bytes(self._pcm[:end]) if self._loud_blocks >= _LEAST_LOUD_BLOCKS else b""
