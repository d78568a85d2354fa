"""What only an analogue input shows: ring voltage, clipping, and an input that has died."""

import numpy as np

from firmware_iface.events import Ring
from firmware_iface.signals.meter import BLOCK_SECONDS

_LOUD_DB = -20.0
_CLIPPED_SAMPLE = 32000  # mu-law reaches no higher than 32124
_CLIPPED_BLOCKS = 8
_CLIPPING_MEMORY_SECONDS = 10.0
_DEAD_SECONDS = 30.0
_MAX_RING_SWINGS = 7  # in a block, at 60 Hz
_RING_BLOCKS = 6
_SAME_RING_SECONDS, _SAME_CALL_SECONDS = 1.0, 8.0

_DEAD = "the input has given nothing but one value for 30 s, not even noise; check the cable, and that it is not muted"
_CLIPPING = "speech is clipping; lower the gain"


class AnalogueWatch:
    def __init__(self, *, can_die: bool) -> None:
        self._can_die = can_die
        self._time = 0.0
        self._alive_at = 0.0
        self._ring_blocks = self._rings = 0
        self._rang_at = self._clipped_at = -np.inf
        self._clipped_blocks = 0
        self._sound_since_clipping = 0.0
        self.faults: dict[str, str] = {}

    def feed(self, block: bytes, decibels: float, is_sound: bool) -> list[Ring]:
        self._time += BLOCK_SECONDS
        events: list[Ring] = []
        if decibels > _LOUD_DB:
            events += self._judge_loud(block)
        else:
            self._ring_blocks = 0
        if self._can_die and block[2:] == block[:-2]:
            if self._time - self._alive_at > _DEAD_SECONDS:
                self.faults["dead_input"] = _DEAD
        else:
            self._alive_at = self._time
            if self.faults:
                # A silent line proves nothing about the gain, so only sound counts towards clearing.
                self._sound_since_clipping += BLOCK_SECONDS * is_sound
                self.faults.pop("dead_input", None)
                if self._sound_since_clipping > _CLIPPING_MEMORY_SECONDS:
                    self.faults.pop("clipping", None)
        return events

    def _judge_loud(self, block: bytes) -> list[Ring]:
        samples = np.frombuffer(block, np.int16)
        sizes = np.abs(samples, dtype=np.int32)
        peak = int(sizes.max())
        peaks = np.flatnonzero(sizes > peak // 2)
        signs = samples[peaks] > 0
        swings = np.count_nonzero(signs[1:] != signs[:-1])
        # Ring voltage goes slowly from one side to the other; speech has many more peaks, often on one side.
        if 0 < swings <= _MAX_RING_SWINGS and np.count_nonzero(peaks[1:] - peaks[:-1] > 1) <= swings:
            return [*self._ring()]
        self._ring_blocks = 0
        if peak < _CLIPPED_SAMPLE or not swings or np.count_nonzero(sizes >= _CLIPPED_SAMPLE) < 4:
            return []
        if self._time - self._clipped_at > _CLIPPING_MEMORY_SECONDS:
            self._clipped_blocks = 0
        self._clipped_blocks += 1
        self._clipped_at, self._sound_since_clipping = self._time, 0.0
        if self._clipped_blocks >= _CLIPPED_BLOCKS:
            self.faults["clipping"] = _CLIPPING
        return []

    def _ring(self) -> list[Ring]:
        self._ring_blocks += 1
        if self._ring_blocks < _RING_BLOCKS:
            return []
        self._clipped_blocks = 0  # A ring's first and last blocks may look like clipped speech.
        pause, self._rang_at = self._time - self._rang_at, self._time
        if pause < _SAME_RING_SECONDS:
            return []
        self._rings = 1 if pause > _SAME_CALL_SECONDS else self._rings + 1
        return [Ring(self._rings)]
