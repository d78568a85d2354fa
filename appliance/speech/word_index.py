"""Finds the words of a long list by how they begin or end, without an object for each of them."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_HEAD = 8  # bytes of a word, which are sorted as one number


class WordIndex:
    """Of a text with a line end before and after each word. Words are given in the text's order."""

    def __init__(self, text: str) -> None:
        letters = text.encode()
        self._forwards, self._backwards = _Heads(letters), _Heads(letters[::-1])

    def beginning_with(self, part: str) -> list[str]:
        return [word.decode() for word in self._forwards.words(part.encode())]

    def ending_with(self, part: str) -> list[str]:
        return [word[::-1].decode() for word in reversed(self._backwards.words(part.encode()[::-1]))]


class _Heads:
    def __init__(self, text: bytes) -> None:
        self._text = text + bytes(_HEAD)
        letters = np.frombuffer(self._text, np.uint8)
        starts = np.flatnonzero(letters == ord("\n"))[:-1].astype(np.int32) + 1
        heads = sliding_window_view(letters, _HEAD)[starts].view(">u8").ravel().astype(np.uint64)
        order = heads.argsort()
        self._heads, self._starts = heads[order], starts[order]

    def words(self, beginning: bytes) -> list[bytes]:
        bounds = [int.from_bytes(beginning[:_HEAD].ljust(_HEAD, filler)) for filler in (b"\0", b"\xff")]
        first, end = self._heads.searchsorted(np.array([bounds[0], bounds[1] + 1], np.uint64))
        starts = sorted(start for start in self._starts[first:end].tolist() if self._text.startswith(beginning, start))
        return [self._text[start : self._text.index(b"\n", start)] for start in starts]
