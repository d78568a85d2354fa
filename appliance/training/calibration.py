"""Fits a model's confidence on speech that it was not trained on, with phrases drawn from that speech's own text."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from appliance.speech.confidence import LONGEST_FITTED, length_terms
from appliance.speech.model import model_from
from appliance.speech.model_file import ModelFile
from appliance.training.noises import Noises
from appliance.training.phrase_trials import HeardSpeech, PhraseTrial, Spoken

_LIST_SIZE = 100

log = logging.getLogger(__name__)


def calibrated(file: ModelFile, speech: Sequence[Spoken], noises: Noises, lists: int = 24) -> ModelFile:
    """The model with its "calibration" array fitted. `lists` is how many lists of phrases are tried."""
    model, rng = model_from(file), np.random.default_rng(0)
    heard = HeardSpeech(model, speech, noises, rng)
    trials = [trial for chosen in heard.lists(lists, _LIST_SIZE, rng) for trial in heard.trials(model, chosen)[1]]
    log.info("calibrated on %.1f hours of held-out speech", heard.hours)
    return replace(file, arrays=file.arrays | {"calibration": fit(trials, heard.hours)})


def fit(trials: list[PhraseTrial], hours: float) -> NDArray[np.float32]:
    trials = [trial for trial in trials if trial.phones <= LONGEST_FITTED]
    terms = np.concatenate([np.tile(length_terms(trial.phones), (len(trial.scores), 1)) for trial in trials])
    scores, right = (
        np.concatenate([trial.scores for trial in trials]),
        np.concatenate([trial.right for trial in trials]),
    )
    weights = np.concatenate([trial.weights(hours) for trial in trials])
    return logistic_fit(np.hstack([terms * scores[:, None], terms]), right, weights).reshape(2, -1).astype(np.float32)


def logistic_fit(
    features: NDArray[np.float64], right: NDArray[np.bool_], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Weighted logistic regression by Newton's method."""
    fitted, ridge = np.zeros(features.shape[1]), 1e-2 * np.eye(features.shape[1])
    for _ in range(30):
        chances = (1 + np.tanh(features @ fitted / 2)) / 2
        curvature = (features.T * (weights * chances * (1 - chances))) @ features + ridge
        fitted += np.linalg.solve(curvature, features.T @ (weights * (right - chances)) - ridge @ fitted)
    return fitted
