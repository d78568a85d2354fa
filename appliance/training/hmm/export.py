"""Turns trained states into a model file."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from appliance.speech import mfcc
from appliance.speech.gaussian_model import TRANSFORM_COLUMNS
from appliance.speech.model_file import ModelFile
from appliance.training.hmm import shortlist
from appliance.training.hmm.alignment import Floats
from appliance.training.hmm.features import Arrays
from appliance.training.hmm.states import TiedStates

MUMBLE_PENALTIES = {"loop": 4.5, "spread": 0.5}
_SCALE, _SCORE_FLOOR = 0.1, -3.0
# RASTA measures speech against the pause before it. A digital line's pauses can be far deeper than any in training, so
# the model hears them as a faint hiss.
_ENERGY_FLOOR = 4e-5
_SPOTTING = {"beam": 16, "phone_bonus": 0, "rival_slack": 0.5, "hold_seconds": 0.1, "own_wait_seconds": 0.2}
# The fitted numbers below are en-gaussian's. They stay in a model that has too little held-out speech for its own.
_RECOGNITION = {
    "speech_margin": 1.0,
    "least_speech_seconds": 0.12,
    "beam": 18,
    "most_active": 4000,
    "word_penalty": 1,
    "lag_seconds": [0.4, 0.6, 0.8],
    "lag_thresholds": [8.56, 11.12, 13.2],
    "lag_limit_seconds": 0.38,
    "confidence_weights": [1.15, 0.25, 0.24, -0.05, 1.06, -2.58, -3.56],
}
_TYPICAL_CALIBRATION = np.array([[0.22, 1.2, -1.39], [-1.0, -4.77, 9.95]], np.float32)


def export(states: TiedStates, sample: Floats, mumble: str, shortlisted: bool) -> ModelFile:
    """`sample` is transformed frames of any speech, for the shortlist, which only a model of many states gains by."""
    # The states of silence were trained as one mixture, but now each must stand alone against the best of speech.
    front_end, weights = mfcc.front_end(), states.mixtures.log_weights
    mixtures = replace(
        states.mixtures, log_weights=weights - np.logaddexp.reduce(weights, axis=1, keepdims=True).clip(-8)
    )
    settings = front_end.settings | {
        "language": states.language.tables,
        "energy_floor": _ENERGY_FLOOR,
        "scale": _SCALE,
        "score_floor": _SCORE_FLOOR,
        "mumble_penalty": MUMBLE_PENALTIES[mumble],
        "mumble_spread": mumble == "spread",
        "spotting": _SPOTTING,
        "recognition": _RECOGNITION | {"silence": [states.triphones.silence_output]},
        "shortlist": None,
    }
    arrays: Arrays = front_end.arrays | {
        "tying": states.tying,
        "transform": np.pad(states.transform, ((0, 0), (0, TRANSFORM_COLUMNS - mfcc.FEATURES))).copy(),
        "mixtures": mixtures.blocks(),
        "calibration": _TYPICAL_CALIBRATION,
    }
    if shortlisted and len(states.coefficients) > 3 * shortlist.SIZE:
        settings["shortlist"], more = shortlist.fit_shortlist(mixtures.coefficients(), sample)
        arrays |= more
    return ModelFile("gaussian", settings, arrays)
