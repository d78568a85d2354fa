"""The state network that the C search walks, and the mumble model in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from appliance.speech.c_objects import pointer
from appliance.speech.word_graph import NO_LABEL

JUNCTION = -1  # in place of an output: the state takes no frame
UNLIMITED = 2**31 - 1
MUMBLE_JUNCTION = 0
_ARC = np.dtype([("target", "i4"), ("output", "i4"), ("weight", "f4"), ("label", "i4")])

States = NDArray[np.int64]


@dataclass(frozen=True)
class Network:
    """Arrays laid out as tr_state and tr_arc."""

    states: NDArray[np.int32]
    arcs: NDArray[np.void]
    mumble_states: int

    def c_fields(self, label_count: int, start: int, beam: float, most_active: int) -> dict[str, Any]:
        return {
            "states": pointer(self.states, "tr_state"),
            "arcs": pointer(self.arcs, "tr_arc"),
            "state_count": len(self.states) - 1,
            "arc_count": len(self.arcs),
            "label_count": label_count,
            "mumble_states": self.mumble_states,
            "start": start,
            "beam": beam,
            "most_active": most_active,
        }

    def arc_sources(self) -> States:
        return np.repeat(np.arange(len(self.states) - 1), np.diff(self.states[:, 0]))


@dataclass(frozen=True)
class Mumble:
    """Any speech: left-to-right chains of states, one for each phone, in parallel and in a loop."""

    chains: Sequence[Sequence[int]]  # the outputs of each chain's states
    penalty: float = 0.0  # in nats: for each time round the loop or, if it is spread, for every transition
    spread: bool = False
    stay: float = 0.0  # the weights of staying in a state and of leaving it, before the penalty
    leave: float = 0.0
    # A spread penalty spares the chain of this output. A phrase would otherwise gain by every frame of a pause.
    silence: int | None = None

    def __post_init__(self) -> None:
        if not all(abs(weight) < 10_000 for weight in (self.penalty, self.stay, self.leave)):
            raise ValueError("a weight of the mumble model is out of range")


class NetworkBuilder:
    """Collects states and arcs, many at a time. It starts with the mumble model, as the search expects."""

    def __init__(self, mumble: Mumble) -> None:
        self._states: list[NDArray[np.int64]] = []
        self._arcs: list[Sequence[NDArray[Any]]] = []
        self.state_count = 0
        self.add_mumble(mumble)
        self._mumble_states = self.state_count

    def add_states(self, outputs: ArrayLike, most_frames: ArrayLike = UNLIMITED) -> States:
        """New states with these outputs. An emitting state needs an arc to itself to last more than a frame."""
        columns = np.stack(np.broadcast_arrays(np.atleast_1d(outputs), most_frames)).astype(np.int64)
        self._states.append(columns)
        self.state_count += columns.shape[1]
        return np.arange(self.state_count - columns.shape[1], self.state_count)

    def add_junctions(self, count: int) -> States:
        return self.add_states(np.full(count, JUNCTION))

    def add_arcs(
        self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike = 0.0, labels: ArrayLike = NO_LABEL
    ) -> None:
        self._arcs.append(np.broadcast_arrays(np.atleast_1d(sources), targets, weights, labels))

    def add_mumble(self, mumble: Mumble) -> int:
        """Returns its junction, where paths enter and leave."""
        junction = int(self.add_junctions(1)[0])
        for outputs in mumble.chains:
            penalty = 0.0 if mumble.spread and mumble.silence in outputs else mumble.penalty
            everywhere = penalty if mumble.spread else 0.0
            chain = self.add_states(outputs)
            self.add_arcs(junction, chain[0])
            self.add_arcs(chain, chain, mumble.stay - everywhere)
            self.add_arcs(chain[:-1], chain[1:], mumble.leave - everywhere)
            self.add_arcs(chain[-1], junction, mumble.leave - penalty)
        return junction

    def build(self) -> Network:
        outputs, most_frames = np.concatenate(self._states, axis=1)
        sources, targets, weights, labels = map(np.concatenate, zip(*self._arcs, strict=True))
        targets = targets.astype(np.int64)
        groups = 2 * sources.astype(np.int64) + (outputs[targets] != JUNCTION)
        order = np.argsort(groups, kind="stable")
        arcs = np.empty(len(order), _ARC)
        for name, column in zip(_ARC.names or (), (targets, outputs[targets], weights, labels), strict=True):
            arcs[name] = column[order]
        firsts = np.searchsorted(groups[order], np.arange(2 * self.state_count + 2)).reshape(-1, 2)
        return Network(np.column_stack([firsts, np.append(most_frames, 0)]).astype(np.int32), arcs, self._mumble_states)
