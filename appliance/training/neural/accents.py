"""Finds the accented speakers: few recordings are tagged, but the teacher's states tell the rest."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from appliance.speech.multilingual.catalogue import code_of
from appliance.training.calibration import logistic_fit
from appliance.training.neural.labels import Labelled

_WELL_SERVED = re.compile(r"\b(us|united states|american|canada|canadian|england|british)\b", re.IGNORECASE)
_LEAST_SPEAKERS = 20  # of each kind
_SHRINKAGE = 0.05  # there are fewer speakers than features, so they are made small beside the fit's ridge


def accent_chances(recordings: list[Labelled]) -> NDArray[np.float64]:
    """For each recording in English, the chance that its accent is neither North American nor English."""
    tags = [each.utterance.accent for each in recordings]
    tagged = np.array([bool(tag) for tag in tags])
    native = np.array([not each.utterance.foreign and code_of(each.utterance.language) == "en" for each in recordings])
    accented = tagged & native & np.array([not _WELL_SERVED.search(tag) for tag in tags])
    speakers = defaultdict(list)
    for index in np.flatnonzero(tagged & native):
        speakers[recordings[index].utterance.speaker].append(index)
    kinds = np.array([accented[own[0]] for own in speakers.values()], bool)
    if min(kinds.sum(), (~kinds).sum()) < _LEAST_SPEAKERS:
        return np.asarray(accented, np.float64)
    voices = np.array([each.states[::4].mean(0, np.float32) for each in recordings], np.float64)
    voices = np.c_[_SHRINKAGE * (voices - voices.mean(0)), np.ones(len(voices))]
    fitted = logistic_fit(np.array([voices[own].mean(0) for own in speakers.values()]), kinds, np.ones(len(kinds)))
    return np.asarray(np.where(tagged, accented, native / (1 + np.exp(-voices @ fitted))))
