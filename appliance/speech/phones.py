"""Sets of phones, and a neural model's outputs: each phone tagged with its place in the word."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

Pronunciation = tuple[str, ...]

VOWELS = ("AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW")
CONSONANTS = (
    *("B", "CH", "D", "DH", "F", "G", "HH", "JH", "K", "L", "M", "N"),
    *("NG", "P", "R", "S", "SH", "T", "TH", "V", "W", "Y", "Z", "ZH"),
)
PHONES = VOWELS + CONSONANTS


class Place(IntEnum):
    """Bit 0 says that a word begins here, bit 1 that one ends."""

    INNER = 0
    FIRST = 1
    LAST = 2
    ALONE = 3


class PhoneSet:
    """The outputs are laid out as [place][phone], and then the blank."""

    def __init__(self, phones: Iterable[str]) -> None:
        self.phones = tuple(phones)
        self._index = {phone: index for index, phone in enumerate(self.phones)}
        self._first, self._last = Place.FIRST * len(self), Place.LAST * len(self)
        self.blank = len(Place) * len(self)
        self.outputs = self.blank + 1

    def __len__(self) -> int:
        return len(self.phones)

    def tagged(self, word: Pronunciation) -> list[int]:
        outputs = [self._index[phone] for phone in word]
        if outputs:
            outputs[0] += self._first
            outputs[-1] += self._last
        return outputs


ENGLISH = PhoneSet(PHONES)
