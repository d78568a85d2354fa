"""The model of tied triphone states: its file's arrays as the C scorer wants them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from appliance.speech import mfcc
from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.confidence import read_calibration, slope_and_offset
from appliance.speech.language import Language
from appliance.speech.model import Model, SpottingSettings
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.catalogue import can_be_spelled, known_language
from appliance.speech.network import NetworkBuilder, States
from appliance.speech.phones import Pronunciation
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.spoken_numbers import Readings
from appliance.speech.triphones import POSITIONS, Triphones
from appliance.speech.word_graph import WordGraph
from native._decoder import ffi, lib

COMPONENTS: int = lib.TR_COMPONENTS
BLOCK_SHAPE = (2, mfcc.FEATURES + 1, COMPONENTS)  # a tr_gaussians
SPAN = 32  # C reads rows in multiples of this
TRANSFORM_COLUMNS = 64


class GaussianModel(Model):
    most_sounds = 300_000  # each takes three states, and more where words meet
    choice_sounds = 40  # its first and last phones have a variant for each phone that may stand beside them

    def __init__(self, file: ModelFile, kernels: Pointer) -> None:
        self._language = Language(file.settings["language"])
        self.phones, self.language_code = self._language.phones, self._language.code
        if can_be_spelled(self.language_code):
            self.voice = known_language(self.language_code).voice
        contexts = len(self.phones) + 1
        tying = file.array("tying", np.int16, contexts, len(self.phones), contexts, POSITIONS)
        self.triphones = Triphones(self.phones, tying, len(file.arrays["mixtures"]))
        self.scorer = _scorer(file, self.triphones, kernels)
        self.spotting = SpottingSettings.read(file.settings["spotting"])
        self.mumble = self.triphones.mumble(
            float(file.settings["mumble_penalty"]), bool(file.settings["mumble_spread"])
        )
        self.recognition = RecognitionSettings.read(file.settings["recognition"])
        self._calibration = read_calibration(file)

    def readings(self, text: str) -> list[Readings]:
        return self._language.readings(text)

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        return self._language.pronounce(words)

    def calibration(self, phones: float) -> tuple[float, float]:
        return slope_and_offset(self._calibration, phones)

    def expand(
        self, graph: WordGraph, builder: NetworkBuilder, *, phone_bonus: float, longest_pause: float | None
    ) -> States:
        return self.triphones.expand(graph, builder, self.mumble, phone_bonus, longest_pause)


def _scorer(file: ModelFile, triphones: Triphones, kernels: Pointer) -> Pointer:
    spec = {
        "front_end": mfcc.c_fields(file),
        "transform": pointer(file.array("transform", np.float32, 3 * mfcc.FEATURES, TRANSFORM_COLUMNS)),
        "mixtures": pointer(file.array("mixtures", np.float32, None, *BLOCK_SHAPE), "tr_gaussians"),
        "group_ends": pointer(triphones.group_ends),
        "shortlist": _shortlist(file, triphones.state_count) if file.settings["shortlist"] else {},
        "state_count": triphones.state_count,
        "group_count": len(triphones.group_ends),
        "scale": file.settings["scale"],
        "floor": file.settings["score_floor"],
    }
    return owned(lib.tr_gaussian_new(ffi.new("tr_gaussian_spec *", spec), kernels), lib.tr_scorer_free, file, triphones)


def _shortlist(file: ModelFile, states: int) -> dict[str, Any]:
    cells = file.array("cells", np.float32, None, *BLOCK_SHAPE)
    losses = file.array("losses", np.uint8, len(cells) * COMPONENTS, states + -states % SPAN)
    sizes = {
        name: file.settings["shortlist"][name] for name in ("neighbours", "size", "least_loss", "loss_step", "memory")
    }
    return sizes | {"cells": pointer(cells, "tr_gaussians"), "losses": pointer(losses), "cell_count": len(losses)}
