"""Words as chains of tied triphone states, with context carried across the words' boundaries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.network import JUNCTION, UNLIMITED, Mumble, NetworkBuilder, States
from appliance.speech.word_graph import GARBAGE, NO_LABEL, WordArc, WordGraph

POSITIONS = 3  # states in a phone
FRAME_SECONDS = 0.01
MAX_SIZE = 2_500_000
_ANY = -1  # the context beyond the ends of a spotted phrase
_STATE_FRAMES = 25  # the longest stay in a state of a spotted phrase

Chain = tuple[int, ...]  # the outputs of a phone's states


class Triphones:
    """Which state each triphone has at each position: tying[left, phone, right, position].

    Silence is the context after the last phone. States are numbered by group: each position of each phone, and then
    silence. After the states, the scorer's outputs go on with the best of each group.
    """

    def __init__(self, phones: Sequence[str], tying: NDArray[np.int16], state_count: int) -> None:
        self.tying, self.state_count, self.silence = tying, state_count, len(phones)
        self.numbers = {phone: number for number, phone in enumerate(phones)}
        self.group_ends = np.append(tying.max(axis=(0, 2)) + 1, state_count).astype(np.int32)
        if (tying.min(axis=(0, 2)).ravel() != np.append(0, self.group_ends[:-2])).any():
            raise ValueError("its states are not numbered by group")
        self.silence_output = state_count + POSITIONS * self.silence
        self._chains: dict[tuple[int, int, int], Chain] = {}

    def mumble(self, penalty: float, spread: bool) -> Mumble:
        groups = np.arange(self.state_count, self.silence_output).reshape(-1, POSITIONS)
        return Mumble([*groups.tolist(), [self.silence_output]], penalty, spread, silence=self.silence_output)

    def chain(self, left: int, phone: int, right: int) -> Chain:
        if (key := (left, phone, right)) not in self._chains:
            lefts, rights = (slice(None) if side == _ANY else side for side in (left, right))
            states = self.tying[lefts, phone, rights].reshape(-1, POSITIONS)
            if len(states) > 1:  # for an unknown context, the states that most contexts have
                states = np.array([[np.bincount(column).argmax() for column in states.T]])
            self._chains[key] = tuple(states[0].tolist())
        return self._chains[key]

    def expand(
        self,
        graph: WordGraph,
        builder: NetworkBuilder,
        garbage: Mumble,
        phone_bonus: float,
        longest_pause: float | None,
    ) -> States:
        """As Model.expand."""
        junctions = builder.add_junctions(graph.node_count)
        _Expansion(self, graph, junctions.tolist(), builder.state_count, phone_bonus, longest_pause).add_to(builder)
        for arc in graph.arcs:
            if arc.word == GARBAGE:
                loop = builder.add_mumble(garbage)
                builder.add_arcs(junctions[arc.source], loop, arc.weight)
                builder.add_arcs(loop, junctions[arc.target], 0.0, arc.label)
        return junctions


class _Expansion:
    """Between two words, a path crosses one junction for each pair of a last and a first phone.

    A node's own junction stands for silence in a grammar, and for any sound at the ends of a spotted phrase.
    """

    def __init__(
        self,
        triphones: Triphones,
        graph: WordGraph,
        nodes: list[int],
        first_state: int,
        phone_bonus: float,
        longest_pause: float | None,
    ) -> None:
        self._triphones, self._nodes, self._first_state, self._bonus = triphones, nodes, first_state, phone_bonus
        self._pause_frames = UNLIMITED if longest_pause is None else max(round(longest_pause / FRAME_SECONDS), 1)
        self._spotting, self._silence = longest_pause is not None, triphones.silence
        self._states: list[tuple[int, int]] = []
        self._arcs: list[tuple[int, int, float, int]] = []
        self._chain_starts: list[int] = []
        self._junctions: dict[tuple[int, int, int], int] = {}
        self._branches: dict[tuple[object, ...], int] = {}

        empty = [arc for arc in graph.arcs if arc.word is None]
        words = [
            (arc, [triphones.numbers[phone] for phone in pronunciation])
            for arc in graph.arcs
            if arc.word
            for pronunciation in arc.word.pronunciations
        ]
        self._lefts = _spread([(arc.target, said[-1]) for arc, said in words], [arc[:2] for arc in empty])
        self._rights = _spread([(arc.source, said[0]) for arc, said in words], [arc[1::-1] for arc in empty])
        self._starts = _spread([(0, _ANY)], [arc[:2] for arc in empty])
        self._ends = _spread([(arc.source, _ANY) for arc in empty if arc.label != NO_LABEL], [a[1::-1] for a in empty])
        for arc, said in words:
            self._add_word(arc, said)
            self._check_size()
        for arc in empty:
            self._add_empty(arc)
            self._check_size()
        inner = [node for node in dict.fromkeys(arc.source for arc, _ in words) if self._lefts[node]]
        for node in inner if self._spotting else range(graph.node_count):
            pause = self._add_state(triphones.silence_output, self._pause_frames)
            self._link(self._junction(node, 0, self._silence), pause)
            self._link(pause, pause)
            self._link(pause, self._junction(node, self._silence, 0))

    def add_to(self, builder: NetworkBuilder) -> None:
        builder.add_states(*np.array(self._states, np.int64).reshape(-1, 2).T)
        sources, targets, weights, labels = np.array(self._arcs).reshape(-1, 4).T
        builder.add_arcs(sources.astype(int), targets.astype(int), weights, labels)
        chains = np.array(self._chain_starts, np.int64)[:, None] + np.arange(POSITIONS)
        builder.add_arcs(chains.ravel(), chains.ravel())
        builder.add_arcs(chains[:, :-1].ravel(), chains[:, 1:].ravel())

    def _check_size(self) -> None:
        """Contexts across words multiply, so no count of words or phones would bound it."""
        if len(self._states) + len(self._arcs) > MAX_SIZE:
            raise UserError(f"with a triphone model, that is more than the limit of {MAX_SIZE} states and arcs")

    def _add_word(self, arc: WordArc, said: list[int]) -> None:
        chain, source, first, last = self._triphones.chain, arc.source, said[0], said[-1]
        lefts, rights = self._lefts[source], self._rights[arc.target]
        if self._spotting:
            lefts = lefts | self._starts[source] | ({self._silence} if lefts else set())
            ends = {_ANY} if arc.label > NO_LABEL else self._ends[arc.target]
            rights = rights | ends | ({self._silence} if rights else set())
        else:
            lefts, rights = lefts | {self._silence}, rights | {self._silence}
        if len(said) == 1:
            before = [(self._junction(source, left, first), left) for left in lefts]
        else:
            state = self._first_phone(source, lefts, first, said[1])
            for left, phone, right in zip(said, said[1:], said[2:], strict=False):
                state = self._branch(state, chain(left, phone, right))
            before = [(state, said[-2])]
        for (state, left), right in product(before, rights):
            end = self._branch(state, chain(left, last, right))
            self._arcs.append((end, self._junction(arc.target, last, right), arc.weight, arc.label))

    def _first_phone(self, node: int, lefts: set[int], phone: int, right: int) -> int:
        """The state where its variants, one for each left context that differs, have joined again."""
        if (key := (node, phone, right)) not in self._branches:
            joined = self._branches[key] = self._add_state(JUNCTION)
            starts: dict[Chain, int] = {}
            for left in lefts:
                if (chain := self._triphones.chain(left, phone, right)) not in starts:
                    starts[chain] = self._add_chain(chain)
                    self._link(starts[chain] + POSITIONS - 1, joined)
                self._link(self._junction(node, left, phone), starts[chain], self._bonus)
        return self._branches[key]

    def _branch(self, parent: int, chain: Chain) -> int:
        """The last state of the chain after `parent`, which all words that get so far share."""
        if (key := (parent, chain)) not in self._branches:
            start = self._add_chain(chain)
            self._link(parent, start, self._bonus)
            self._branches[key] = start + POSITIONS - 1
        return self._branches[key]

    def _add_empty(self, arc: WordArc) -> None:
        contexts = [(_ANY, _ANY)]
        if not (self._spotting and arc.label != NO_LABEL):  # a phrase's label ends its path
            contexts += product(self._lefts[arc.source], self._rights[arc.target])
            contexts += [(0, self._silence)] if self._spotting else []
        for context in contexts:
            source, target = self._junction(arc.source, *context), self._junction(arc.target, *context)
            self._arcs.append((source, target, arc.weight, arc.label))

    def _junction(self, node: int, left: int, right: int) -> int:
        if _ANY in (left, right) or (not self._spotting and self._silence in (left, right)):
            return self._nodes[node]
        key = (node, left, _ANY) if left == self._silence else (node, _ANY if right == self._silence else left, right)
        if key not in self._junctions:
            self._junctions[key] = self._add_state(JUNCTION)
        return self._junctions[key]

    def _add_chain(self, chain: Chain) -> int:
        self._chain_starts.append(self._first_state + len(self._states))
        most_frames = _STATE_FRAMES if self._spotting else UNLIMITED
        self._states += [(output, most_frames) for output in chain]
        return self._chain_starts[-1]

    def _add_state(self, output: int, most_frames: int = UNLIMITED) -> int:
        self._states.append((output, most_frames))
        return self._first_state + len(self._states) - 1

    def _link(self, source: int, target: int, weight: float = 0.0) -> None:
        self._arcs.append((source, target, weight, NO_LABEL))


def _spread(seeds: list[tuple[int, int]], steps: Iterable[Sequence[int]]) -> defaultdict[int, set[int]]:
    """For each node, the phones that are seeded at it, or at any node from which the steps lead to it."""
    onward, found = defaultdict(list), defaultdict[int, set[int]](set)
    for source, target in steps:
        onward[source].append(target)
    while seeds:
        node, phone = seeds.pop()
        if phone not in found[node]:
            found[node].add(phone)
            seeds += [(target, phone) for target in onward[node]]
    return found
