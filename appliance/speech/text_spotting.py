"""Finds phrases in a transcript, by how both are read aloud."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from appliance.speech.model import Model
from appliance.speech.patterns import Pattern
from appliance.speech.phrase_graph import phrase_graph
from appliance.speech.word_graph import NO_LABEL


class Found(NamedTuple):
    phrase: str
    heard: str
    first: int  # word
    end: int


class _Match(NamedTuple):
    first: int
    end: int
    place: int
    way: int


class _Paths:
    """Where the words so far have led. Patterns that begin alike put many paths here, which then move on as one."""

    __slots__ = ("ends", "onward", "ways")

    def __init__(self) -> None:
        self.ways: dict[int, int] = {}  # by node: one path to each is enough, and all of them might be millions
        self.ends: list[tuple[int, int]] = []  # the place and way of each phrase that is complete
        self.onward: dict[str, _Paths] | None = None  # by word; it and `ends` are worked out at the first visit


class TextSpotter:
    """`fold` gives the form in which a word of a phrase is looked for."""

    def __init__(self, model: Model, patterns: Sequence[Pattern], fold: Callable[[str], str] = str) -> None:
        graph, self._wordings = phrase_graph(model, patterns)
        self._phrases = [pattern.text for pattern in patterns]
        self._arcs: list[list[tuple[str, int, int]]] = [[] for _ in range(graph.node_count)]
        self._ends: dict[int, int] = {}
        self._heard: dict[tuple[int, int], tuple[str, str]] = {}
        for source, target, word, _, label in graph.arcs:
            if word:
                self._arcs[source].append((fold(word.text.lower()), target, NO_LABEL - label))
            else:
                self._ends.setdefault(source, label)
        start = _Paths()
        start.ways[0] = 0
        self._beginnings = self._explore(start)

    def find(self, words: Sequence[str]) -> list[Found]:
        """In order."""
        matches = list(self._matches(words))
        winners = _winners(matches, words) if len(matches) > 1 else matches
        return [Found(*self._named(place, way), first, end) for first, end, place, way in winners]

    def _matches(self, words: Sequence[str]) -> Iterator[_Match]:
        for first, paths in enumerate(map(self._beginnings.get, words)):
            end = first + 1
            while paths:
                onward = self._explore(paths) if paths.onward is None else paths.onward
                for place, way in paths.ends:
                    yield _Match(first, end, place, way)
                paths, end = onward.get(words[end]) if end < len(words) else None, end + 1

    def _explore(self, paths: _Paths) -> dict[str, _Paths]:
        onward: defaultdict[str, _Paths] = defaultdict(_Paths)
        for node, way in paths.ways.items():
            for word, target, more in self._arcs[node]:
                onward[word].ways.setdefault(target, way + more)
        paths.ends = [(self._ends[node], way) for node, way in paths.ways.items() if node in self._ends]
        paths.onward = onward
        return onward

    def _named(self, place: int, way: int) -> tuple[str, str]:
        if (place, way) not in self._heard:
            self._heard[place, way] = self._phrases[self._wordings.phrase(place)], self._wordings.heard(place, way)
        return self._heard[place, way]


def _winners(matches: list[_Match], words: Sequence[str]) -> list[_Match]:
    """As in audio, of two that share more than a third of the shorter, only the longer is found."""
    letters = [0, *accumulate(map(len, words))]
    kept: list[list[tuple[int, int]]] = [[] for _ in words]  # the spans of the winners so far, at each of their words
    winners = []
    for match in sorted(matches, key=lambda match: (letters[match.first] - letters[match.end], match.place)):
        start, end = letters[match.first], letters[match.end]
        rivals = kept[match.first] + kept[match.end - 1]
        if not any(3 * (min(end, rival[1]) - max(start, rival[0])) > end - start for rival in rivals):
            winners.append(match)
            for at in range(match.first, match.end):
                kept[at].append((start, end))
    return sorted(winners)
