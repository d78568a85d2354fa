"""Patterns as one graph of words, in which the number of a path tells which wording it took."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from appliance.speech.model import Model
from appliance.speech.patterns import Pattern
from appliance.speech.phrases import Item
from appliance.speech.word_graph import NO_LABEL, WordArc, WordGraph

START = -1  # in place of a place
_STEP = np.dtype([("source", "i4"), ("first_way", "u4"), ("phones", "i4"), ("perfect_score", "f4")])


@dataclass(frozen=True)
class Wordings:
    """Arrays laid out as tr_place and tr_step, which native/include/spotter.h explains."""

    places: NDArray[np.int32]
    steps: NDArray[np.void]
    texts: tuple[str, ...]  # of each step
    most_phones: int

    def phrase(self, place: int) -> int:
        return int(self.places[place, 0])

    def heard(self, place: int, way: int) -> str:
        return " ".join(reversed([self.texts[step] for step in self._steps_back(place, way)]))

    def _steps_back(self, place: int, way: int) -> Iterator[int]:
        while place != START:
            step = int(self.places[place, 1])
            while self.steps["first_way"][step] > way:
                step -= 1
            yield step
            place, way = self.steps["source"][step], way - self.steps["first_way"][step]


class _Arrival(NamedTuple):
    node: int
    item: Item
    first_way: int


class _Reached(NamedTuple):
    place: int
    node: int
    ways: int
    most_phones: int


def phrase_graph(model: Model, patterns: Sequence[Pattern]) -> tuple[WordGraph, Wordings]:
    """Patterns share the nodes that they begin with. The label of a pattern's end is its place."""
    graph = WordGraph()
    nodes: dict[tuple[_Arrival, ...], int] = {}
    places: list[tuple[int, int]] = []
    steps, texts, most_phones = [], [], 0

    @cache
    def measures(item: Item) -> tuple[int, float]:
        words = [word.pronunciations[0] for word in item[0]]
        return sum(map(len, words)), model.perfect_score(words)

    def node_after(*arrivals: _Arrival) -> int:
        if (node := nodes.setdefault(arrivals, graph.node_count)) == graph.node_count:
            graph.add_node()
            for arrival in arrivals:
                _add_item(graph, arrival, node)
        return node

    for number, pattern in enumerate(patterns):
        reached = [_Reached(START, 0, 1, 0)]
        for incoming in pattern.places[1:]:
            arrivals, ways, longest = [], 0, 0
            for source, words in incoming:
                node = reached[source].node
                for item in words.items[:-1]:
                    node = node_after(_Arrival(node, item, 0))
                arrivals.append(_Arrival(node, words.items[-1], ways))
                phones, perfect_score = map(sum, zip(*map(measures, words.items), strict=True))
                steps.append((reached[source].place, ways, phones, perfect_score))
                texts.append(words.text)
                ways, longest = ways + reached[source].ways, max(longest, reached[source].most_phones + phones)
            reached.append(_Reached(len(places), node_after(*arrivals), ways, longest))
            places.append((number, len(steps) - 1))
            most_phones = max(most_phones, longest)
        graph.arcs += (
            WordArc(end.node, end.node, None, label=end.place) for end in (reached[at] for at in pattern.ends)
        )
    wordings = Wordings(np.array(places, np.int32).reshape(-1, 2), np.array(steps, _STEP), tuple(texts), most_phones)
    return graph, wordings


def _add_item(graph: WordGraph, arrival: _Arrival, target: int) -> None:
    for *leading, last in arrival.item:
        node = arrival.node
        for word in leading:
            graph.arcs.append(WordArc(node, node := graph.add_node(), word))
        graph.arcs.append(WordArc(node, target, last, label=NO_LABEL - arrival.first_way))
