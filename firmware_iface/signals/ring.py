"""Finds ring voltage on a line tap.

What is left of it after the tap and the sound card may be a square wave, a sawtooth, a double hump or a train of
one-sided pulses on a drifting offset, clipped or not. All that these share is that they repeat, 15 to 68 times a
second, more slowly than any voice or tone does. At the mains frequency, a ring must also be loud and end.
A bass note on hold music repeats as slowly, but it does not burst out of a quiet line.
"""

from collections import deque
from enum import Enum, auto
from math import inf

import numpy as np

from firmware_iface.audio import RATE
from firmware_iface.events import Ring
from firmware_iface.signals.meter import BLOCK_SAMPLES, BLOCK_SECONDS, Meter

_WINDOW_BLOCKS = 4
_STEP = 4  # Periods are counted in every fourth sample.
_SMOOTHING = np.hanning(13)[1:-1].astype(np.float32)
_POINTS = _WINDOW_BLOCKS * BLOCK_SAMPLES // _STEP
_SHORTEST_PERIOD, _LONGEST_PERIOD = RATE // _STEP // 68, RATE // _STEP // 15
_MAINS_PERIODS = [33, 34, 40]
_PADDING = np.zeros(_LONGEST_PERIOD, np.float32)
_OVERLAPS = _POINTS - np.arange(_LONGEST_PERIOD + 1, dtype=np.float32)
_TRENDS = (
    np.array([np.ones(_POINTS), np.linspace(-(3**0.5), 3**0.5, _POINTS)], np.float32) / _POINTS**0.5
)  # orthonormal
_LIKENESS, _LIKENESS_AT_A_TONE = 0.88, 0.7
_STEADY = 2.5
_SURE_BLOCKS = 3
_QUIET_BLOCKS, _ONSET_JUMP, _ONSET_SECONDS = 10, 20.0, 0.6
_FAINT_POWER, _LOUD_POWER = 10 ** (-50 / 10), 10 ** (-24 / 10)
_LONGEST_RING_SECONDS = 3.0
_SAME_RING_SECONDS, _SAME_CALL_SECONDS = 1.0, 6.0


class _Repetition(Enum):
    RING = auto()
    RING_OR_MAINS = auto()


class RingDetector:
    def __init__(self) -> None:
        self.periodic_blocks = 0
        """For how many blocks the line has repeated itself as ring voltage does."""
        self._blocks = deque([bytes(2 * BLOCK_SAMPLES)] * _WINDOW_BLOCKS, _WINDOW_BLOCKS)
        # A stream may begin with a ring, but the rumble that it opens on is no onset.
        self._powers = [_LOUD_POWER / _ONSET_JUMP] * (_QUIET_BLOCKS + 1)
        self._onset = self._periodic_since = -inf
        self._time = 0.0
        self._count, self._rang_at = 0, -inf
        self._like_mains: tuple[float, float] | None = None
        """When a burst at the mains' frequency began, and its power."""

    def feed(self, block: bytes, meter: Meter, *, clipped: bool) -> list[Ring]:
        """Looks for repetition only after an onset, or where it would excuse clipping: it is dear to look."""
        self._time += BLOCK_SECONDS
        self._blocks.append(block)
        power, powers = meter.power, self._powers
        # The block before may hold the first of the ring.
        if power > _FAINT_POWER and power * _QUIET_BLOCKS > _ONSET_JUMP * sum(powers[:-1]):
            self._onset = self._time
        self._powers = [*powers[1:], power]
        may_be_ring = self.periodic_blocks or self._time - self._onset < _ONSET_SECONDS or clipped
        repetition = self._repetition() if may_be_ring else None
        if not self.periodic_blocks:
            self._periodic_since = self._time
        self.periodic_blocks = self.periodic_blocks + 1 if repetition else 0
        if self.periodic_blocks >= _SURE_BLOCKS and self._periodic_since - self._onset < _ONSET_SECONDS:
            if repetition is _Repetition.RING:
                self._like_mains = None
                return self._ring(self._time)
            if not self._like_mains and meter.power > _LOUD_POWER:
                self._like_mains = self._time, meter.power
        elif self._like_mains and meter.power < self._like_mains[1] / 10:
            began, self._like_mains = self._like_mains[0], None
            if self._time - began < _LONGEST_RING_SECONDS:
                return self._ring(began)
        return []

    def take_as_quiet(self) -> None:
        """What was just heard was a caller ID, on which a ring may follow closely."""
        self._powers = [0.0] * len(self._powers)

    def count_anew(self) -> None:
        """Another call has begun, with the ring just heard if there was one."""
        self._count = min(self._count, 1)

    def _ring(self, began: float) -> list[Ring]:
        pause, self._rang_at = began - self._rang_at, self._time
        if pause < _SAME_RING_SECONDS:
            return []
        self._count = 1 if pause > _SAME_CALL_SECONDS else self._count + 1
        return [Ring(self._count)]

    def _repetition(self) -> _Repetition | None:
        first, second, third, fourth = self._powers[-_WINDOW_BLOCKS:]
        if not (third + fourth) / _STEADY < first + second < (third + fourth) * _STEADY:
            return None
        samples = np.frombuffer(b"".join(self._blocks), np.int16).astype(np.float32)
        samples = np.correlate(samples, _SMOOTHING, "same")[::_STEP]
        samples = samples - _TRENDS @ samples @ _TRENDS
        products = np.correlate(np.concatenate([samples, _PADDING]), samples) / _OVERLAPS
        likeness = products / (products[0] + 1e-9)
        # A pair of tones repeats slowly too, but all but does so after a few of its own cycles.
        fallen = int((likeness < _LIKENESS_AT_A_TONE).argmax())
        risen = fallen + int((likeness[fallen:] > _LIKENESS_AT_A_TONE).argmax())
        first_peak = risen + int(likeness[risen : risen + risen // 4 + 1].argmax())
        if not fallen or first_peak < _SHORTEST_PERIOD or (best := likeness[risen:].max()) < _LIKENESS:
            return None
        return _Repetition.RING_OR_MAINS if likeness[_MAINS_PERIODS].max() > _LIKENESS * best else _Repetition.RING
