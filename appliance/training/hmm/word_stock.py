"""Gives a neural model what `tipring enroll` needs of it, fitted on speech of any kind; see word_features.py."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from appliance.training.channel import over_the_line
from appliance.training.hmm.alignment import Floats
from appliance.training.hmm.recordings import Samples, loud_frames
from appliance.training.hmm.word_features import STOCK_PREFIX, WordFeatures, clustered, shortened, unit
from appliance.training.int8 import packed_matrix
from appliance.training.noises import Noises
from appliance.training.phrase_trials import on_a_line

_SIZE = 192
_RECORDINGS, _NOISE_CLIPS = 400, 40
_OTHER_STATES, _BACKGROUND_STATES = 384, 48
_SLOW_FRAMES = 50  # what stays the same for so long is the speaker or the line, not the word
_SLOW_WEIGHT = 10.0


def with_word_stock(neural: ModelFile, speech: Sequence[Samples], noises: Noises) -> ModelFile:
    rng, width = np.random.default_rng(0), neural.arrays["norm"].shape[1]
    hidden = WordFeatures(shortened(neural, packed_matrix("classify", np.eye(width), np.zeros(width))))
    rows, louds = [], []
    for clean in (speech[index] for index in rng.permutation(len(speech))[:_RECORDINGS]):
        heard = on_a_line(rng, clean, noises)
        rows.append(hidden.rows(heard))
        louds.append(loud_frames(np.pad(clean, (len(heard) - len(clean)) // 2), hidden.frame_samples))
    mean, axes = _projection(rows)
    for _ in range(_NOISE_CLIPS):
        rows.append(hidden.rows((over_the_line(rng, noises.alone(rng, 2 * RATE)) * 32767).astype(np.int16)))
        louds.append(np.zeros(len(rows[-1]), bool))
    frames, loud = unit((np.concatenate(rows) - mean) @ axes), np.concatenate(louds)
    stock = {
        "other": clustered(frames[loud], _OTHER_STATES),
        "background": clustered(frames[~loud], _BACKGROUND_STATES),
    }
    stock["level"] = (frames[loud] @ stock["other"].T).max(axis=1).mean(keepdims=True)
    stock |= packed_matrix("classify", axes.T, -mean @ axes)
    return replace(neural, arrays=neural.arrays | {STOCK_PREFIX + name: array for name, array in stock.items()})


def _projection(recordings: list[Floats]) -> tuple[Floats, Floats]:
    """The axes along which frames vary most, measured against how much their slow averages do."""
    frames = np.concatenate(recordings)
    slow = [
        rows[first : first + _SLOW_FRAMES].mean(axis=0)
        for rows in recordings
        for first in range(0, len(rows) - _SLOW_FRAMES // 2, _SLOW_FRAMES // 2)
    ]
    total = np.cov(frames.T)
    sizes, axes = np.linalg.eigh(total + _SLOW_WEIGHT * np.cov(np.transpose(slow)))
    whitening = axes / np.sqrt(sizes + 0.02 * sizes.mean())
    kept = whitening @ np.linalg.eigh(whitening.T @ total @ whitening)[1][:, -_SIZE:]
    return frames.mean(axis=0), kept.astype(np.float32)
