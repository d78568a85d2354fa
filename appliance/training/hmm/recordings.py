"""Reads a recording to learn from, and says why where it cannot be used."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from appliance.speech.model import RATE
from firmware_iface.errors import SourceError
from firmware_iface.recording import read_mono

HOP = RATE // 100
_SHORTEST_SECONDS = 0.1
_QUIETEST_PEAK = 30  # of 32767: about -60 dB
_CLIPPED_SHARE = 0.04

Samples = NDArray[np.int16]


class Unusable(Exception):
    """The message is the reason, as in "it is silent"."""


def read_sound(path: Path, most_seconds: float) -> Samples:
    try:
        audio = read_mono(path, most_seconds + 1)
    except SourceError as error:
        raise Unusable(str(error).removeprefix(f"cannot read {path}: ")) from error
    if len(audio) > most_seconds * RATE:
        raise Unusable(f"it is longer than {most_seconds:g} s")
    if len(audio) < _SHORTEST_SECONDS * RATE:
        raise Unusable("it is empty, or nearly so")
    return audio


def read_speech(path: Path, most_seconds: float) -> Samples:
    audio = read_sound(path, most_seconds)
    if int(audio.max()) - int(audio.min()) < 2 * _QUIETEST_PEAK:
        raise Unusable("it is silent")
    return audio


def levels(audio: Samples) -> NDArray[np.float32]:
    """In decibels, for each 10 ms."""
    power = audio[: len(audio) // HOP * HOP].reshape(-1, HOP).astype(np.float32).var(axis=1)
    return np.asarray(10 * np.log10(np.convolve(power, np.full(5, 0.2, np.float32), "same") + 1))


def loud_stretch(audio: Samples) -> tuple[int, int]:
    """From the first to the last sample that stands out from the background."""
    heard = levels(audio)
    loud = np.flatnonzero(heard >= max(heard.max() - 25, (heard.max() + np.quantile(heard, 0.1)) / 2))
    return int(loud[0]) * HOP, int(loud[-1] + 1) * HOP


def loud_frames(audio: Samples, frame_samples: int) -> NDArray[np.bool_]:
    """Which frames stand out from the background, even if there is little of it."""
    heard = levels(audio)
    bar = max(heard.max() - 30, min(np.quantile(heard, 0.1) + 8, heard.max() - 12))
    middles = np.arange(0, len(audio), frame_samples) + frame_samples // 2
    return np.asarray(heard.take(middles // HOP, mode="clip") >= bar)


def is_clipped(audio: Samples) -> bool:
    """Speech reaches its peak only for moments, unless its tops were cut off."""
    start, end = loud_stretch(audio)
    sizes = abs(audio[start:end].astype(np.float32))
    return bool((sizes > 0.93 * sizes.max()).mean() > _CLIPPED_SHARE)
