"""Unfolds rules into a finite graph of tokens, in which sentences share what they begin with."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from appliance.speech.grammars.library import Library
from appliance.speech.grammars.marks import Kind, Mark, Scope
from appliance.speech.grammars.rules import (
    Choice,
    Computed,
    CountedRun,
    Expansion,
    Origin,
    Reference,
    Repeat,
    Rule,
    Series,
    Special,
    Tag,
    Token,
    check_depth,
    check_size,
)
from appliance.speech.phrases import without_phones

START, FINAL = 0, 1
_LEAST_WEIGHT = -20.0


class Edge(NamedTuple):
    source: int
    target: int
    kind: Kind
    text: str
    weight: float
    scope: Scope = ()
    place: tuple[str, int] = ("", 0)

    @property
    def mark(self) -> Mark:
        """As far as it goes without any audio."""
        text = without_phones(self.text) if self.kind is Kind.WORD and "[" in self.text else self.text
        return Mark(self.kind, text, self.scope, place=self.place)


class Automaton(NamedTuple):
    edges: list[Edge]  # each lies on a path from START to FINAL
    places: dict[str, Origin]  # where each token is first used


class _Context(NamedTuple):
    rule: Rule
    scope: Scope
    depth: int
    scripted: bool


def unfold(library: Library, rules: Sequence[Rule]) -> Automaton:
    """The rules in parallel."""
    unfolder = _Unfolder(library)
    for rule in rules:
        unfolder.add_rule(rule, START, FINAL, 0.0, _Context(rule, (), 0, library.is_scripted(rule)))
    useful = leading_to({FINAL}, unfolder.edges)
    edges = [edge for edge in unfolder.edges if edge.target in useful]
    if START not in useful or not any(edge.kind is Kind.WORD for edge in edges):
        raise rules[0].place.error("the grammar holds no sentence that can be spoken or keyed")
    return Automaton(edges, unfolder.places)


def ways_on(edges: Iterable[Edge]) -> defaultdict[int, list[Edge]]:
    ways = defaultdict(list)
    for edge in edges:
        ways[edge.source].append(edge)
    return ways


def leading_to(nodes: set[int], edges: Iterable[Edge]) -> set[int]:
    """The nodes, and all from which the edges lead to one of them."""
    sources = defaultdict(list)
    for edge in edges:
        sources[edge.target].append(edge.source)
    found, waiting = set(nodes), list(nodes)
    while waiting:
        for source in sources[waiting.pop()]:
            if source not in found:
                found.add(source)
                waiting.append(source)
    return found


def _log_ratio(share: float, greatest: float) -> float:
    """Weights count from the likeliest way on, so a grammar without any costs nothing."""
    return max(math.log(share / greatest), _LEAST_WEIGHT) if share / greatest else _LEAST_WEIGHT


class _Unfolder:
    """No expansion adds an edge into its source or out of its target, so alternatives can share both."""

    def __init__(self, library: Library) -> None:
        self.edges: list[Edge] = []
        self.places: dict[str, Origin] = {}
        self._library = library
        self._nodes, self._uses, self._items = count(FINAL + 1), count(), count(1)
        self._after: dict[Hashable, int] = {}
        self._under_way: dict[Rule, int] = {}  # each with its target
        self._loops: dict[tuple[Rule, int], int] = {}
        self._rule_ends: set[int] = set()

    def add_rule(self, rule: Rule, source: int, target: int, weight: float, outer: _Context) -> None:
        context = _Context(rule, (*outer.scope, next(self._uses)), outer.depth, outer.scripted)
        if context.scripted:
            first, is_last = next(self._nodes), target in self._rule_ends
            kind = Kind.LAST_RULE_START if is_last else Kind.RULE_START
            self.edges.append(Edge(source, first, kind, rule.name, 0.0, (), rule.place[:]))
            source = first
            if not is_last:
                self.edges.append(Edge(last := next(self._nodes), target, Kind.RULE_END, "", 0.0))
                self._rule_ends.add(target := last)
        if rule not in self._under_way:
            self._under_way[rule] = target
            self._add(rule.body, source, target, weight, context)
            del self._under_way[rule]
            return
        if self._under_way[rule] != target:
            raise outer.rule.place.error(
                f"${rule.name} comes back to itself before its end; only right recursion is supported, so use a repeat"
            )
        # The rule's first use shares its source with others, so the loop needs a copy of its own.
        if (rule, target) not in self._loops:
            self._loops[rule, target] = next(self._nodes)
            self._add(rule.body, self._loops[rule, target], target, 0.0, context)
        self._skip(source, self._loops[rule, target], weight)

    def _skip(self, source: int, target: int, weight: float = 0.0) -> None:
        self.edges.append(Edge(source, target, Kind.WEIGHT, "", weight))

    def _add(self, item: Expansion, source: int, target: int, weight: float, context: _Context) -> None:
        """The weight goes on the last edge of each path, which leaves the ones before free to be shared."""
        check_size(next(self._items), context.rule.place)
        if isinstance(item, Token):
            self.places.setdefault(item.text, item.place)
            self.edges.append(Edge(source, target, Kind.WORD, item.text, weight))
            return
        inner = _Context(context.rule, context.scope, context.depth + 1, context.scripted)
        check_depth(inner.depth, context.rule.place)
        match item:
            case Series(()) | Special.NULL | Repeat(most=0):
                self._skip(source, target, weight)
            case Series((*words, Tag(_, str(script), Origin() as place))) if self._is_last_script(
                words, target, context
            ):
                after = next(self._nodes)
                self.edges.append(Edge(source, after, Kind.LAST_SCRIPT, script, 0.0, (), place[:]))
                self._add(Series(tuple(words)), after, target, weight, inner)
            case Series(items):
                for leading in items[:-1]:
                    source = self._node_after(leading, source, inner)
                self._add(items[-1], source, target, weight, inner)
            case Choice(alternatives):
                greatest = max(share for _, share in alternatives)
                for alternative, share in alternatives:
                    self._add(alternative, source, target, weight + _log_ratio(share, greatest), inner)
            case Repeat():
                self._add_repeat(item, source, target, weight, inner)
            case Reference():
                self.add_rule(self._library.rule(item), source, target, weight, inner)
            case CountedRun():
                self._add_counted(item, source, target, weight, inner)
            case Tag(_, str(script), Origin() as place) if context.scripted:
                self.edges.append(Edge(source, target, Kind.SCRIPT, script, weight, (), place[:]))
            case Tag(value, _, place):
                where = place[:] if place else (context.rule.place.file, 0)
                self.edges.append(Edge(source, target, Kind.TAG, value or "", weight, context.scope, where))
            case Computed(words, built_in):
                first, last = next(self._nodes), next(self._nodes)
                self.edges.append(Edge(source, first, Kind.BUILT_IN_START, "", 0.0))
                self._add(words, first, last, 0.0, inner)
                self.edges.append(
                    Edge(last, target, Kind.BUILT_IN_END, built_in, weight, context.scope, context.rule.place[:])
                )
            case Special.GARBAGE:
                self.edges.append(Edge(source, target, Kind.GARBAGE, "", weight))

    def _is_last_script(self, before: list[Expansion], target: int, context: _Context) -> bool:
        return context.scripted and target in self._rule_ends and self._comes_back(Series(tuple(before)))

    def _comes_back(self, item: Expansion) -> bool:
        """Whether it may end, but for scripts, in a rule that is under way."""
        match item:
            case Series((*before, last)):
                return self._comes_back(Series(tuple(before)) if isinstance(last, Tag) and last.script else last)
            case Choice(alternatives):
                return any(self._comes_back(alternative) for alternative, _ in alternatives)
            case Repeat(inner):
                return self._comes_back(inner)
        return isinstance(item, Reference) and self._library.rule(item) in self._under_way

    def _add_counted(self, counted: CountedRun, source: int, target: int, weight: float, context: _Context) -> None:
        """A node for each count. Without a most, the last stands for all beyond it."""
        top = counted.most or counted.least
        nodes = [next(self._nodes) for _ in range(top + 1)]
        self._skip(source, nodes[0])
        for done, node in enumerate(nodes):
            if done >= counted.least:
                self._skip(node, target, weight)
            for piece, size, share in counted.pieces:
                if done + size <= top or counted.most is None:
                    self._add(piece, node, nodes[min(done + size, top)], math.log(share), context)

    def _node_after(self, item: Expansion, source: int, context: _Context) -> int:
        if isinstance(item, Token):
            key: Hashable = source, item.text
        else:
            key = source, self._library.rule(item) if isinstance(item, Reference) else id(item), context.scope
        if key not in self._after:
            self._after[key] = next(self._nodes)
            self._add(item, source, self._after[key], 0.0, context)
        return self._after[key]

    def _add_repeat(self, repeat: Repeat, source: int, target: int, weight: float, context: _Context) -> None:
        chance = 0.5 if repeat.probability is None else repeat.probability
        more, enough = (_log_ratio(share, max(chance, 1 - chance)) for share in (chance, 1 - chance))
        copies = max(repeat.least - 1, 0) if repeat.most is None else repeat.most
        for done in range(copies):
            optional, last = done >= repeat.least, done + 1 == repeat.most
            if optional:
                self._skip(source, target, weight + enough)
            after = target if last else next(self._nodes)
            self._add(repeat.item, source, after, more * optional + weight * last, context)
            source = after
        if repeat.most is None:
            before, after = next(self._nodes), next(self._nodes)
            if not repeat.least:
                self._skip(source, target, weight + enough)
            self._skip(source, before, 0.0 if repeat.least else more)
            self._add(repeat.item, before, after, 0.0, context)
            self._skip(after, before, more)
            self._skip(after, target, weight + enough)
