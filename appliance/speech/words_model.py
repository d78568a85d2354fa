"""The model of whole words, taught by example. It carries its own copy of the network that gives its features."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np

from appliance.errors import UserError
from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.language import written_form
from appliance.speech.model import RATE, Model, SpottingSettings
from appliance.speech.model_file import ModelFile
from appliance.speech.network import UNLIMITED, Mumble, NetworkBuilder, States
from appliance.speech.neural_scorer import network_scorer
from appliance.speech.phones import Pronunciation
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.spoken_numbers import Readings
from appliance.speech.word_graph import GARBAGE, WordGraph
from native._decoder import ffi, lib

Key = tuple[str, ...]


def key_of(text: str) -> Key:
    """The words of a text, whatever its capitals and punctuation."""
    signs = (" " if unicodedata.category(sign)[0] in "PC" else sign for sign in written_form(text))
    return tuple("".join(signs).split())


def keys_in(words: Key, known: Collection[Key]) -> list[Key]:
    """The words in runs: the longest known one at each place, or else a single word."""
    lengths, runs, at = sorted(set(map(len, known)), reverse=True), [], 0
    while at < len(words):
        longest_first = (words[at : at + length] for length in lengths)
        runs.append(next((run for run in longest_first if run in known), words[at : at + 1]))
        at += len(runs[-1])
    return runs


def add_word(builder: NetworkBuilder, outputs: States, most_frames: int, skip_penalty: float) -> States:
    """A word's states, from left to right.

    This is the rule on how long a path stays in a word: it may skip only every third state, and so cannot rush through,
    and it cannot linger in any for more than `most_frames`.
    """
    chain = builder.add_states(outputs, most_frames)
    builder.add_arcs(chain, chain)
    builder.add_arcs(chain[:-1], chain[1:])
    builder.add_arcs(chain[:-2:3], chain[2::3], -skip_penalty)
    return chain


class WordsModel(Model):
    """A word's "phones" are its states, by number."""

    def __init__(self, file: ModelFile, kernels: Pointer) -> None:
        settings = file.settings
        sizes = [int(size) for size in settings["words"].values()]
        self.scorer = _scorer(file, sum(sizes), kernels)
        if min(sizes) < 1:
            raise ValueError("a word has no states")
        self.own_phrases, self.phones = tuple(settings["words"]), tuple(map(str, range(sum(sizes))))
        said = (tuple(self.phones[first:end]) for first, end in pairwise(np.cumsum([0, *sizes])))
        self._words = dict(zip(map(key_of, self.own_phrases), said, strict=True))
        self._background = len(self.phones) + 1
        self.mumble = Mumble([[len(self.phones)], [self._background]])
        self.spotting = SpottingSettings.read(settings["spotting"])
        self.recognition = RecognitionSettings.read(settings["recognition"])
        self.language_code = ""
        self._timing = int(settings["most_frames"]), float(settings["skip_penalty"])
        self._slope, self._offset, self._short_offset = map(float, settings["confidence"])

    def readings(self, text: str) -> list[Readings]:
        runs = keys_in(key_of(text), self._words)
        if unknown := [run for run in runs if run not in self._words]:
            raise UserError(
                f"{unknown[0][0]!r} was not taught to this model, which knows {', '.join(self.own_phrases)}"
            )
        return [["_".join(run)] for run in runs]

    def words_of(self, transcript: str) -> list[str]:
        return ["_".join(run) for run in keys_in(key_of(transcript), self._words)]

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        return {word: (self._words[key],) if (key := key_of(word)) in self._words else () for word in words}

    def calibration(self, phones: float) -> tuple[float, float]:
        return self._slope / phones, self._offset + self._short_offset / math.sqrt(phones)

    def expand(
        self, graph: WordGraph, builder: NetworkBuilder, *, phone_bonus: float, longest_pause: float | None
    ) -> States:
        junctions = builder.add_junctions(graph.node_count)
        if longest_pause is None:
            pauses = builder.add_states(np.full(graph.node_count, self._background), UNLIMITED)
            builder.add_arcs(pauses, junctions)
        else:
            frames = round(longest_pause * RATE / lib.tr_scorer_frame_samples(self.scorer))
            pauses = builder.add_states(np.full(graph.node_count, self._background), frames)
        paused = {arc.source for arc in graph.arcs if arc.word} - {0} if longest_pause else range(graph.node_count)
        for node in paused:
            builder.add_arcs([junctions[node], pauses[node]], pauses[node])
        for source, target, word, weight, label in graph.arcs:
            if word is None:
                builder.add_arcs(junctions[source], junctions[target], weight, label)
            elif word == GARBAGE:
                garbage = builder.add_mumble(self.mumble)
                builder.add_arcs(junctions[source], garbage, weight)
                builder.add_arcs(garbage, junctions[target], 0.0, label)
            else:
                for said in word.pronunciations:
                    chain = add_word(builder, np.array(said, np.int64), *self._timing)
                    builder.add_arcs([junctions[source], pauses[source]], chain[0])
                    builder.add_arcs(chain[-1], junctions[target], weight, label)
        return junctions


def _scorer(file: ModelFile, word_states: int, kernels: Pointer) -> Pointer:
    features = network_scorer(file, kernels, phones=0)
    directions = file.array("directions", np.float32, lib.tr_scorer_outputs(features), None)
    spec = {
        "features": features,
        "directions": pointer(directions),
        "biases": pointer(file.array("biases", np.float32, directions.shape[1])),
        "columns": directions.shape[1],
        "word_states": word_states,
        "other_states": file.settings["other_states"],
        "background_states": file.settings["background_states"],
    }
    return owned(lib.tr_words_new(ffi.new("tr_words_spec *", spec), kernels), lib.tr_scorer_free, file, features)
