"""Finds phrases in a transcript, by how both are read aloud."""

from __future__ import annotations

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


class TextSpotter:
    """`fold` gives the form in which a word of a phrase is looked for."""

    def __init__(self, model: Model, patterns: Sequence[Pattern], fold: Callable[[str], str] = str) -> None:
        graph, self._wordings = phrase_graph(model, patterns)
        self._phrases = [pattern.text for pattern in patterns]
        self._onward: list[dict[str, list[tuple[int, int]]]] = [{} for _ in range(graph.node_count)]
        self._ends: dict[int, int] = {}
        self._heard: dict[tuple[int, int], tuple[str, str]] = {}
        for source, target, word, _, label in graph.arcs:
            if word:
                self._onward[source].setdefault(fold(word.text.lower()), []).append((target, NO_LABEL - label))
            else:
                self._ends.setdefault(source, label)

    def find(self, words: Sequence[str]) -> list[Found]:
        """In order. As in audio, of two that share more than a third of the shorter, only the longer is found."""
        matches = list(self._matches(words))
        if len(matches) > 1:
            letters = [0, *accumulate(map(len, words))]
            kept: list[list[tuple[int, int]]] = [[] for _ in words]
            winners = []
            for match in sorted(matches, key=lambda match: (letters[match[0]] - letters[match[1]], match[2])):
                start, end = letters[match[0]], letters[match[1]]
                rivals = (rival for at in (match[0], match[1] - 1) for rival in kept[at])
                if not any(3 * (min(end, rival[1]) - max(start, rival[0])) > end - start for rival in rivals):
                    winners.append(match)
                    for at in range(match[0], match[1]):
                        kept[at].append((start, end))
            matches = sorted(winners)
        return [Found(*self._named(place, way), first, end) for first, end, place, way in matches]

    def _matches(self, words: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
        onward, ends, beginnings = self._onward, self._ends, self._onward[0]
        for first in [at for at, word in enumerate(words) if word in beginnings]:
            paths, end = beginnings[words[first]], first + 1
            while paths:
                for node, way in paths:
                    if node in ends:
                        yield first, end, ends[node], way
                if end == len(words):
                    break
                word, end = words[end], end + 1
                paths = [(target, way + more) for node, way in paths for target, more in onward[node].get(word, ())]
                if len(paths) > 1:  # one path to a node is enough, and all of them might be millions
                    paths = list(dict(paths).items())

    def _named(self, place: int, way: int) -> tuple[str, str]:
        if (place, way) not in self._heard:
            self._heard[place, way] = self._phrases[self._wordings.phrase(place)], self._wordings.heard(place, way)
        return self._heard[place, way]
