"""What goes wrong only with an analogue input: clipping, and an input that has died."""

from collections import deque

import numpy as np

from firmware_iface.signals.meter import BLOCK_SECONDS, Meter

_LOUD_POWER = 0.01
_CLIPPED_SAMPLE = 32000  # mu-law reaches no higher than 32124
_CLIPPED_SAMPLES, _CLIPPED_BLOCKS = 4, 8
_CLIPPING_MEMORY_SECONDS = 10.0
_EXCUSE_SECONDS = 1.0
_DEAD_SECONDS = 30.0

_DEAD = "the input has given nothing but one value for 30 s, not even noise; check the cable, and that it is not muted"
_CLIPPING = "speech is clipping; lower the gain"


class AnalogueWatch:
    def __init__(self, *, can_die: bool) -> None:
        self.faults: dict[str, str] = {}
        self._can_die = can_die
        self._time = 0.0
        self._alive_at = self._clipped_at = 0.0
        self._suspects: deque[float] = deque()
        """When the latest clipped blocks came. They count only once it is too late for them to prove a ring."""
        self._excused_until = 0.0
        self._clipped_blocks = 0
        self._talk_since_clipping = 0.0

    @property
    def suspects_clipping(self) -> bool:
        return bool(self._suspects)

    def feed(self, block: bytes, meter: Meter, *, excused: bool) -> None:
        """`excused`: this is ring voltage or caller ID, which may clip at a gain that is right for speech."""
        self._time += BLOCK_SECONDS
        if not self._can_die or block[2:] != block[:-2]:
            self._alive_at = self._time
            self.faults.pop("dead_input", None)
        elif self._time - self._alive_at > _DEAD_SECONDS:
            self.faults["dead_input"] = _DEAD
        if excused:
            self._suspects.clear()
            self._excused_until = self._time + _EXCUSE_SECONDS / 2
        elif meter.power > _LOUD_POWER and meter.outlasts_click and self._time > self._excused_until and _clips(block):
            self._suspects.append(self._time)
        if self._suspects and self._time - self._suspects[0] > _EXCUSE_SECONDS:
            self._count_clipping(self._suspects.popleft())
        elif meter.sound_blocks and "clipping" in self.faults:
            # A silent line proves nothing about the gain, so only sound counts towards clearing.
            self._talk_since_clipping += BLOCK_SECONDS
            if self._talk_since_clipping > _CLIPPING_MEMORY_SECONDS:
                del self.faults["clipping"]

    def _count_clipping(self, time: float) -> None:
        if time - self._clipped_at > _CLIPPING_MEMORY_SECONDS:
            self._clipped_blocks = 0
        self._clipped_blocks += 1
        self._clipped_at, self._talk_since_clipping = time, 0.0
        if self._clipped_blocks >= _CLIPPED_BLOCKS:
            self.faults["clipping"] = _CLIPPING


def _clips(block: bytes) -> bool:
    return bool(
        np.count_nonzero(np.abs(np.frombuffer(block, np.int16), dtype=np.int32) >= _CLIPPED_SAMPLE) >= _CLIPPED_SAMPLES
    )
