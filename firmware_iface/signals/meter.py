"""Measures a line block by block: its level, two bands of it, and whether somebody is talking."""

from collections import deque
from math import log10

import numpy as np

from firmware_iface.audio import FULL_SCALE, RATE, Floats

BLOCK_SAMPLES = 408  # four of the blocks in which spandsp looks for keys
BLOCK_SECONDS = BLOCK_SAMPLES / RATE
SILENCE_DB = -96.0

_QUIETEST_SOUND_DB = -60.0
_ABOVE_NOISE_DB = 10.0
_NOISE_RISE_DB = 3.0 * BLOCK_SECONDS
_CLICK_BLOCKS, _SYLLABLE_BLOCKS = 3, 5
_SYLLABLE_CHANGE_DB = 3.0
_ONES = np.ones(BLOCK_SAMPLES, np.float32)


def _filter(middle: int, *nulls: int) -> Floats:
    """Of gain 1 at `middle` Hz. Five nulls make eleven taps, the most for which numpy has a fast loop."""
    zeros = np.exp(2j * np.pi * np.array(nulls) / RATE)
    taps = np.poly([*zeros, *zeros.conj()]).real
    scaled: Floats = (taps / abs(np.polyval(taps, np.exp(2j * np.pi * middle / RATE)))).astype(np.float32)
    return scaled


_WITHOUT_HUM = _filter(600, 55, 1600, 1600, 3200, 3200)
_LOW_BAND = _filter(600, 1220, 1750, 2300, 3000, 3650)
_HIGH_BAND = _filter(1700, 55, 450, 3000, 3450, 3850)


class Meter:
    """The attributes describe the last block. Powers are against full scale, without any constant offset."""

    def __init__(self) -> None:
        self.power = 0.0
        self.low_power = 0.0
        """Around 600 Hz, where speech is strongest. Hum and a drifting offset hardly reach it."""
        self.high_power = 0.0
        """From 1,200 to 2,200 Hz, where caller ID is sent."""
        self.above_noise = 0.0
        """The two bands together, in dB."""
        self.sound_blocks = 0
        """For how many blocks in a row the two bands have been well above their noise."""
        self.outlasts_click = False
        self.is_talk = False
        """The sound is as long as a syllable, and rises or falls as neither hum nor a tone does."""
        self._noise = 0.0
        self._levels: deque[float] = deque(maxlen=10)
        self._voice_levels: deque[float] = deque(maxlen=_SYLLABLE_BLOCKS)

    def measure(self, block: bytes, *, in_bands: bool) -> float:
        """Returns the highest level of the last half second, as RMS in dB of full scale.

        Unless `in_bands`, only `power` is measured, at a third of the cost.
        """
        samples = np.frombuffer(block, np.int16).astype(np.float32)
        samples -= samples[0]  # A large offset would otherwise cost the sums their precision.
        mean = float(samples.dot(_ONES)) / BLOCK_SAMPLES
        self.power = _power(samples) - (mean / FULL_SCALE) ** 2
        self._levels.append(_decibels(self.power))
        if in_bands:
            self.low_power = _power(np.correlate(np.correlate(samples, _WITHOUT_HUM), _LOW_BAND))
            self.high_power = _power(np.correlate(samples, _HIGH_BAND))
            self._follow_voice(_decibels(self.low_power + self.high_power))
        return max(self._levels)

    def _follow_voice(self, level: float) -> None:
        self._voice_levels.append(level)
        self._noise = max(min(level, self._noise + _NOISE_RISE_DB), _QUIETEST_SOUND_DB - _ABOVE_NOISE_DB)
        self.above_noise = level - self._noise
        self.sound_blocks = self.sound_blocks + 1 if self.above_noise > _ABOVE_NOISE_DB else 0
        self.outlasts_click, self.is_talk = self.sound_blocks > _CLICK_BLOCKS, False
        if self.sound_blocks >= _SYLLABLE_BLOCKS:
            _, *inner, _ = self._voice_levels  # A steady sound may fill the outer two only in part.
            self.is_talk = max(inner) - min(inner) > _SYLLABLE_CHANGE_DB


def _power(samples: Floats) -> float:
    return float(samples.dot(samples)) / (len(samples) * FULL_SCALE**2)


def _decibels(power: float) -> float:
    return max(SILENCE_DB, 10 * log10(power)) if power > 0 else SILENCE_DB
