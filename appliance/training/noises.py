"""What a line carries besides speech: recorded noise and music, and made-up hum, hiss, clatter, tones and modems."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.training.channel import RATE, Audio, rms
from firmware_iface.recording import read_mono, recordings_under

_CLIP = 6 * RATE
_SECONDS = np.arange(_CLIP) / RATE
Wave = NDArray[np.float64]


class Noises:
    """A bank of sounds without speech, a few kinds of which are drawn equally often."""

    def __init__(self, folders: Sequence[Path], rng: Generator) -> None:
        made_up = (_coloured, _hum, _clatter, _tones, _modem)
        self._kinds = [_joined([make(rng) for _ in range(60)]) for make in made_up]
        for folder in folders:
            if not (paths := recordings_under(folder)):
                raise UserError(f"{folder}: holds no recordings of noise")
            self._kinds.append(_joined([read_mono(path).astype(np.float64) for path in paths]))
        self._background_shares = np.array([4, 1, 3, 0.3, 0.1] + [3] * len(folders))

    def alone(self, rng: Generator, length: int) -> Audio:
        return _stretch(rng, self._kinds[rng.integers(len(self._kinds))], length)

    def behind_speech(self, rng: Generator, length: int) -> Audio:
        kinds = rng.choice(len(self._kinds), 2, p=self._background_shares / self._background_shares.sum())
        first, second = (_stretch(rng, self._kinds[kind], length) for kind in kinds)
        return first + second * np.float32(rng.random() ** 2)


def _stretch(rng: Generator, bank: Audio, length: int) -> Audio:
    start = int(rng.integers(len(bank)))
    return bank.take(np.arange(start, start + length), mode="wrap")


def _joined(clips: list[Wave]) -> Audio:
    return np.concatenate([(single := clip.astype(np.float32)) / rms(single) for clip in clips])


def _sine(hertz: float | Wave) -> Wave:
    return np.asarray(np.sin(2 * np.pi * np.cumsum(np.broadcast_to(hertz, _CLIP)) / RATE))


def _coloured(rng: Generator) -> Wave:
    bins = np.arange(_CLIP // 2 + 1)
    shape = np.interp(bins, np.linspace(0, bins[-1], 12), rng.normal(0, 5, 12))
    gain = 10 ** (shape / 20) * (bins + 600.0) ** -rng.uniform(0, 1)
    swell = np.interp(_SECONDS, np.linspace(0, 6, 20), np.exp(rng.normal(0, rng.random() ** 2, 20)))
    return np.asarray(np.fft.irfft(np.fft.rfft(rng.standard_normal(_CLIP)) * gain) * swell)


def _hum(rng: Generator) -> Wave:
    mains, decay = rng.choice([50, 60, 100, 120, 217]), rng.uniform(0.3, 2)
    return np.asarray(sum(_sine(float(mains * n)) * rng.random() / n**decay for n in range(1, 18)))


def _clatter(rng: Generator) -> Wave:
    """Knocks, clicks and ringing objects, over a little hiss."""
    wave = rng.standard_normal(_CLIP) * 10 ** rng.uniform(-2.5, -1)
    for start in rng.integers(_CLIP - 3000, size=rng.integers(4, 40)):
        seconds = _SECONDS[:3000]
        ring = sum(np.sin(2 * np.pi * hertz * seconds) * rng.random() for hertz in rng.uniform(200, 3900, 5))
        burst = ring * rng.random() * np.exp(-seconds * rng.uniform(12, 150))
        burst += rng.standard_normal(3000) * np.exp(-seconds * rng.uniform(20, 400))
        wave[start : start + 3000] += burst * np.exp(rng.normal(0, 0.8))
    return wave


def _tones(rng: Generator) -> Wave:
    """Keys, beeps and call-progress tones: one or two pitches, switched on and off."""
    step = (_SECONDS / rng.choice([0.07, 0.15, 0.33, 0.5, 2])).astype(int)
    tune = rng.uniform(300, 2300, (2, step[-1] + 1 if rng.random() < 0.5 else 1))
    chord = _sine(tune[0, step % tune.shape[1]]) + _sine(tune[1, step % tune.shape[1]]) * rng.integers(2)
    return np.asarray(chord * (step % rng.integers(2, 5) != 1))


def _modem(rng: Generator) -> Wave:
    """Frequency-shift keying as in caller ID and a fax's handshake, or phase-shift keying as in its pages."""
    symbols = rng.integers(8, size=_CLIP)[(_SECONDS * rng.choice([300, 1200, 1600, 2400])).astype(int)]
    if rng.random() < 0.5:
        return _sine(1700.0 + rng.choice([100, 400, 500]) * (symbols % 2 * 2.0 - 1))
    return np.asarray(np.sin(2 * np.pi * (1750 * _SECONDS + symbols / 8)))
