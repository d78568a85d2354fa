"""How many phones a neural model gets wrong in held-out speech, through simulated lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from appliance.speech.model import Model, model_from
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.catalogue import code_of
from appliance.speech.multilingual.model import PHONE_ERRORS
from appliance.speech.phones import PhoneSet
from appliance.speech.score_table import score_table
from appliance.training.noises import Noises
from appliance.training.phrase_trials import Spoken, on_a_line

_RECORDINGS = 60  # are heard at least: where there are fewer, each goes over several lines


def with_phone_errors(file: ModelFile, speech: Sequence[tuple[str, Spoken]], noises: Noises) -> ModelFile:
    """Each recording comes with its language. `tipring check` tells a language that was measured by these."""
    model, by_language = model_from(file), defaultdict(list)
    for language, each in speech:
        by_language[code_of(language)].append(each)
    errors = {code: round(phone_error(model, own, noises), 3) for code, own in sorted(by_language.items())}
    return replace(file, settings=file.settings | {PHONE_ERRORS: errors})


def phone_error(model: Model, speech: Sequence[Spoken], noises: Noises) -> float:
    """Those changed, added or left out on the best path, as a share of those said. Every model gets the same lines."""
    rng, phones = np.random.default_rng(0), PhoneSet(model.phones)
    known = model.pronounce({word for each in speech for word in each.words})
    wrong = total = 0
    for each in list(speech) * -(-_RECORDINGS // len(speech)):
        said = np.array([output for word in each.words for output in phones.tagged(known[word][0])])
        best = score_table(model, on_a_line(rng, each.audio, noises))[:, : phones.outputs].argmax(1)
        best = np.where(best == phones.blank, -1, best % len(phones))
        wrong += edit_distance(said % len(phones), best[(best >= 0) & (np.diff(best, prepend=-1) != 0)])
        total += len(said)
    return wrong / total


def edit_distance(first: NDArray[np.int64], second: NDArray[np.int64]) -> int:
    row = steps = np.arange(len(second) + 1)
    for item in first:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (second != item))]
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])
