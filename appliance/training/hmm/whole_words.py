"""Hidden Markov models of whole words, trained by Viterbi segmentation. A state is a direction among the features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from appliance.speech.network import Mumble, Network, NetworkBuilder
from appliance.speech.words_model import add_word
from appliance.training.hmm.alignment import Floats, Indices, align, evenly
from appliance.training.hmm.word_features import unit

MOST_FRAMES, SKIP_PENALTY = 5, 0.2
FRAMES_A_STATE = 1.3
_BEAM = 1000.0
_PASSES = 3
# The rest of the sounds get this much of their likeness to a frame, and else a constant: the best of so many is noisy.
_REST_SHARE = 0.7


@dataclass(frozen=True)
class Rest:
    """The states for all that is no keyword."""

    other: Floats
    background: Floats
    level: float  # how well speech usually fits them

    def weighted(self) -> tuple[Floats, float]:
        """Their directions and their bias, as they are scored."""
        return np.float32(_REST_SHARE) * np.concatenate([self.other, self.background]), (1 - _REST_SHARE) * self.level

    def scores(self, frames: Floats) -> Floats:
        directions, bias = self.weighted()
        return np.asarray((frames @ directions.T).max(axis=1) + np.float32(bias))


@dataclass(frozen=True, eq=False)
class Stretch:
    """Frames that hold a word, with a little on either side, and the first guess at where it is."""

    frames: Floats
    rest_scores: Floats
    word: slice


@dataclass(frozen=True)
class Passage:
    """A path through a word."""

    frames: slice
    states: Indices  # of each of those frames
    score: float  # over the rest, for each state of the word


def segment(frames: Floats, rest_scores: Floats, words: Sequence[Floats]) -> list[Passage] | None:
    """Where the words are, in this order, with any other sounds around them."""
    firsts = np.cumsum([1, *map(len, words)])
    table = np.column_stack([rest_scores, *(frames @ states.T for states in words)]) - rest_scores[:, None]
    if not (found := align(*_in_a_row(*map(len, words)), lambda _: table, _BEAM)):
        return None
    (outputs, scores), passages = found, []
    for first, states in zip(firsts, words, strict=False):
        inside = np.flatnonzero((outputs >= first) & (outputs < first + len(states)))
        score = float(scores[inside].sum()) / len(states)
        passages.append(Passage(slice(inside[0], inside[-1] + 1), outputs[inside] - first, score))
    return passages


@lru_cache(64)
def _in_a_row(*sizes: int) -> tuple[Network, int, int]:
    """Words of so many states, and the junctions before and after them. Output 0 is for the sounds around them."""
    builder, first = NetworkBuilder(Mumble([])), 1
    start = junction = builder.add_mumble(Mumble([[0]]))
    for size in sizes:
        chain = add_word(builder, first + np.arange(size), MOST_FRAMES, SKIP_PENALTY)
        builder.add_arcs(junction, chain[0])
        junction, first = builder.add_mumble(Mumble([[0]])), first + size
        builder.add_arcs(chain[-1], junction)
    return builder.build(), start, junction


class WordTrainer:
    """One word's states, from a flat start over its examples."""

    def __init__(self, examples: Sequence[Stretch], size: int) -> None:
        self.examples, self._size = examples, size
        self.passages = [
            Passage(each.word, evenly(np.arange(size), len(each.frames[each.word])), 0.0) for each in examples
        ]
        for _ in range(_PASSES):
            # An example is matched with the others alone, or it would only find itself where it was first put.
            sums = self._sums()
            others = sums.sum(axis=0) - (sums if len(sums) > 1 else 0 * sums)
            found = [
                segment(each.frames, each.rest_scores, [unit(states)])
                for each, states in zip(examples, others, strict=True)
            ]
            self.passages = [new[0] if new else old for new, old in zip(found, self.passages, strict=True)]

    def states(self) -> Floats:
        return unit(self._sums().sum(axis=0))

    def _sums(self) -> Floats:
        """[examples][states]: the sum of the frames in each. A skipped state takes a little of its neighbours'."""
        sums = []
        for each, passage in zip(self.examples, self.passages, strict=True):
            distances = abs(np.arange(self._size)[:, None] - passage.states)
            sums.append(((distances == 0) + np.float32(0.1) * (distances == 1)) @ each.frames[passage.frames])
        return np.array(sums, np.float32)
