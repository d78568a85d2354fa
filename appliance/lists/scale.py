"""Adds up what the hits of one list weigh."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from appliance.lists.phrase_list import Entry
from appliance.lists.plurals import stems
from appliance.speech.spotting import Hit

SAME_SIGN_SHARE = 0.5  # each further phrase of a sign counts this much of the one before
_BORDER_SECONDS = 0.125  # that neighbours may seem to share
_NEIGHBOURS = 8  # how many hits back an overlap is looked for
_KEPT_OF_A_PHRASE = 3


class Said(NamedTuple):
    hit: Hit
    side: str | None

    def overlaps(self, other: Said) -> bool:
        """Whether the two are, in part, the same audio."""
        shared = min(self.hit.end, other.hit.end) - max(self.hit.start, other.hit.start)
        shorter = min(self.hit.end - self.hit.start, other.hit.end - other.hit.start)
        return self.side == other.side and shared > min(_BORDER_SECONDS, shorter / 2)


class Counted(NamedTuple):
    hit: Hit
    entry: Entry
    share: float  # of the entry's weight

    @property
    def weight(self) -> float:
        return self.entry.weight * self.share


@dataclass(slots=True)
class _Load:
    said: Said
    entry: Entry
    share: float
    size: float
    number: int
    overlapped: set[int] = field(default_factory=set)  # the numbers of others


class Scale:
    def __init__(self) -> None:
        self._loads: list[_Load] = []
        self._next_number = 0

    def add(self, said: Said, entry: Entry, share: float, within: float | None) -> None:
        if within is not None:
            self._loads = [load for load in self._loads if load.said.hit.end >= said.hit.end - within]
        new = _Load(said, entry, share, abs(entry.weight * share), self._next_number)
        self._next_number += 1
        for load in self._loads[-_NEIGHBOURS:]:
            if load.said.overlaps(said):
                load.overlapped.add(new.number)
                new.overlapped.add(load.number)
        same = [load for load in self._loads if load.entry is entry]
        if len(same) >= _KEPT_OF_A_PHRASE:  # so that a call of any length takes bounded time and memory
            self._loads.remove(min(same, key=lambda load: load.size))
        self._loads.append(new)

    def forget_before(self, seconds: float) -> None:
        self._loads = [load for load in self._loads if load.said.hit.end >= seconds]

    @property
    def latest(self) -> float:
        """The end of the last hit."""
        return self._loads[-1].said.hit.end if self._loads else 0.0

    def counted(self) -> list[Counted]:
        """The heaviest first. Each phrase counts once, with its plural, and so does each stretch of audio."""
        counted, taken = [], set[object]()
        of_sign: Counter[tuple[str, bool]] = Counter()
        for load in sorted(self._loads, key=lambda load: -load.size):
            hit, entry, share = load.said.hit, load.entry, load.share
            names = hit.phrase, stems(hit.heard)
            if not (taken.isdisjoint(names) and taken.isdisjoint(load.overlapped)):
                continue
            taken.update((*names, load.number))
            if entry.sign:
                share *= SAME_SIGN_SHARE ** of_sign[entry.sign, entry.weight > 0]
                of_sign[entry.sign, entry.weight > 0] += 1
            counted.append(Counted(hit, entry, share))
        return counted
