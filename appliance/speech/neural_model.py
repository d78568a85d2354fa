"""The neural model: its file's arrays as the C scorer wants them, and words as chains of CTC states."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.speech.c_objects import Pointer
from appliance.speech.confidence import read_calibration, slope_and_offset
from appliance.speech.model import RATE, Doubt, Model, SpottingSettings
from appliance.speech.model_file import ModelFile
from appliance.speech.network import MUMBLE_JUNCTION, UNLIMITED, Mumble, NetworkBuilder, States
from appliance.speech.neural_scorer import LOOK, network_scorer
from appliance.speech.phones import ENGLISH, PhoneSet, Place, Pronunciation
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.verifier import read_verifier
from appliance.speech.word_graph import GARBAGE, NO_LABEL, WordGraph
from native._decoder import lib

NEURAL_KINDS = ("neural", "multilingual")
_PHONE_SECONDS = 0.44  # the longest wait for the next phone of a word; CTC marks each phone with one short spike
_BORDER_FRAMES = 3
_GARBAGE_PENALTY = 0.5  # a frame, so that words which fit are preferred to garbage, which always does


def phone_set_of(file: ModelFile) -> PhoneSet:
    return PhoneSet(file.settings.get("phones", ENGLISH.phones))


class NeuralModel(Model):
    posterior_scores = True

    def __init__(self, file: ModelFile, kernels: Pointer) -> None:
        self.phone_set = phone_set_of(file)
        self.phones, blank, outputs = self.phone_set.phones, self.phone_set.blank, self.phone_set.outputs
        # The scorer adds these: see neural.h.
        self.best, self.new_word, self.word_end, self.between_words = range(outputs, outputs + 4)
        self.scorer = network_scorer(file, kernels, len(self.phones))
        self.spotting = SpottingSettings.read(file.settings["spotting"])
        self.recognition = RecognitionSettings.read(file.settings["recognition"])
        self._calibration = read_calibration(file)
        self.verifier = read_verifier(file, blank)
        if "long_words" in file.arrays:
            self.long_words = file.array("long_words", np.uint8, None).tobytes().decode()
        if LOOK in file.settings:
            self.doubt = Doubt(**{name: float(value) for name, value in file.settings[LOOK]["doubt"].items()})
            if not all(abs(value) < 100 for value in self.doubt):
                raise ValueError("a setting of the second look is out of range")
        # The network expects common runs of phones, so hearing a rare one is the stronger evidence.
        # The rows are the phone before, or the blank for the start of a word.
        self._rarity = file.array("rarity", np.float32, outputs, blank).clip(0, 10)
        self._frame_seconds = lib.tr_scorer_frame_samples(self.scorer) / RATE
        penalty, spread = float(file.settings["mumble_penalty"]), bool(file.settings["mumble_spread"])
        # Where no penalty tells a change of phone from a stay, the best path is the best output of each frame.
        chains = [[output] for output in range(outputs)] if penalty and not spread else [[self.best]]
        self.mumble = Mumble(chains, penalty, spread)

    def calibration(self, phones: float) -> tuple[float, float]:
        return slope_and_offset(self._calibration, phones)

    def perfect_score(self, words: Iterable[Pronunciation]) -> float:
        steps = (step for word in words for step in pairwise([self.phone_set.blank, *self.phone_set.tagged(word)]))
        return self.spotting.phone_bonus * sum(self._rarity.item(step) for step in steps)

    def lead_in(self, builder: NetworkBuilder, root: int) -> int:
        """A phrase begins only where a word has ended, or nothing was said for a moment: not "word" in "password"."""
        start, ended = int(builder.add_junctions(1)[0]), builder.add_states(self.word_end)
        steps = np.append(builder.add_states([self.between_words] * _BORDER_FRAMES), root)
        builder.add_arcs(MUMBLE_JUNCTION, [ended[0], steps[0]])
        builder.add_arcs(steps[:-1], steps[1:])
        for source in (start, ended):
            builder.add_arcs(source, steps[1:])
        return start

    def expand(
        self, graph: WordGraph, builder: NetworkBuilder, *, phone_bonus: float, longest_pause: float | None
    ) -> States:
        junctions = builder.add_junctions(graph.node_count)
        # The words that leave a node share their first phones. A branch is (parent, output); node n is parent ~n.
        branches: dict[tuple[int, int], int] = {}
        word_ends, empty_arcs, phrase_ends = [], [], []
        for source, target, word, weight, label in graph.arcs:
            if word is None and label != NO_LABEL and longest_pause is not None:
                phrase_ends.append((source, target, weight, label))
            elif word is None:
                empty_arcs.append((source, target, weight, label))
            elif word == GARBAGE:
                garbage = builder.add_mumble(Mumble([[self.best]], _GARBAGE_PENALTY, spread=True))
                builder.add_arcs(junctions[source], garbage, weight)
                builder.add_arcs(garbage, junctions[target], 0.0, label)
            else:
                for pronunciation in word.pronunciations:
                    branch = ~source
                    for output in self.phone_set.tagged(pronunciation):
                        branch = branches.setdefault((branch, output), len(branches))
                    word_ends.append((branch, target, weight, label))
        parents, outputs = np.array(list(branches), np.int64).reshape(-1, 2).T
        phone_frames = round(_PHONE_SECONDS / self._frame_seconds)
        phones = builder.add_states(outputs, phone_frames)
        first, later = np.flatnonzero(parents < 0), np.flatnonzero(parents >= 0)
        before = np.where(parents < 0, self.phone_set.blank, outputs[parents.clip(0)])
        bonuses = phone_bonus * self._rarity[before, outputs]
        if longest_pause is None:  # in a grammar's loop, a held "oh" must not gain by counting as two
            bonuses = np.where(outputs // len(self.phones) == Place.ALONE, np.minimum(bonuses, phone_bonus), bonuses)
        builder.add_arcs(phones, phones)
        builder.add_arcs(junctions[~parents[first]], phones[first], bonuses[first])

        followed, blank_before = np.unique(parents[later], return_inverse=True)
        blanks = self._add_blanks(builder, phones[followed], phone_frames)
        builder.add_arcs(blanks[blank_before], phones[later], bonuses[later])
        changing = later[outputs[later] != outputs[parents[later]]]  # a phone said twice needs the blank between
        builder.add_arcs(phones[parents[changing]], phones[changing], bonuses[changing])

        if longest_pause is None:
            builder.add_arcs(self._add_blanks(builder, junctions, UNLIMITED), junctions)
        else:
            inner = first[parents[first] != ~0]
            nodes, pause_before = np.unique(~parents[inner], return_inverse=True)
            pauses = self._add_blanks(
                builder, junctions[nodes], phone_frames + round(longest_pause / self._frame_seconds)
            )
            builder.add_arcs(pauses[pause_before], phones[inner], bonuses[inner])
        builder.add_arcs(*_columns(word_ends, phones, junctions))
        builder.add_arcs(*_columns(empty_arcs, junctions, junctions))
        self._add_borders(builder, *_columns(phrase_ends, junctions, junctions))
        return junctions

    def _add_borders(self, builder: NetworkBuilder, sources: States, *exits: NDArray[Any]) -> None:
        """A phrase ends only once a new word begins, or nothing does for a moment: "six" goes on in "sixteen"."""
        new_words = builder.add_states(np.full(len(sources), self.new_word))
        for _ in range(_BORDER_FRAMES):
            builder.add_arcs(sources, new_words)
            blanks = builder.add_states(np.full(len(sources), self.between_words))
            builder.add_arcs(sources, blanks)
            sources = blanks
        builder.add_arcs(new_words, *exits)
        builder.add_arcs(sources, *exits)

    def _add_blanks(self, builder: NetworkBuilder, after: States, most_frames: int) -> States:
        blanks = builder.add_states(np.full(len(after), self.phone_set.blank), most_frames)
        builder.add_arcs(after, blanks)
        builder.add_arcs(blanks, blanks)
        return blanks


def _columns(arcs: list[tuple[int, int, float, int]], sources: States, targets: States) -> list[NDArray[Any]]:
    source_indices, target_indices, weights, labels = np.array(arcs).reshape(-1, 4).T
    return [sources[source_indices.astype(int)], targets[target_indices.astype(int)], weights, labels]
