"""Follows words or keys through a grammar, without any audio."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from appliance.speech.grammars.automaton import FINAL, START, Edge, ways_on
from appliance.speech.grammars.marks import Kind, Mark

_Trail = tuple[Edge, "_Trail"] | None  # the last edge, and those before


class Followed(NamedTuple):
    marks: list[Mark] | None  # of a whole sentence
    can_go_on: bool


class TypedGrammar:
    def __init__(self, edges: Iterable[Edge]) -> None:
        self.edges = list(edges)
        self._ways = ways_on(self.edges)

    def follow(self, words: Sequence[str]) -> Followed:
        """Of several ways through, it takes the one that the grammar names first."""
        words = [word.casefold() for word in words]
        waiting: list[tuple[int, int, _Trail]] = [(START, 0, None)]
        seen, found, can_go_on = set(), None, False
        while waiting:
            node, done, trail = waiting.pop()
            if (node, done) in seen:
                continue
            seen.add((node, done))
            if (node, done) == (FINAL, len(words)):
                found = trail
            for edge in reversed(self._ways.get(node, ())):
                said = edge.mark.text.casefold().split() if edge.kind is Kind.WORD else []
                can_go_on |= bool(said) and done == len(words)
                if edge.kind is Kind.GARBAGE:
                    waiting += [(edge.target, end, (edge, trail)) for end in range(len(words), done - 1, -1)]
                elif words[done : done + len(said)] == said:
                    waiting.append((edge.target, done + len(said), (edge, trail)))
        marks = []
        while found:
            edge, found = found
            marks.append(edge.mark)
        return Followed(marks[::-1] or None, can_go_on)
