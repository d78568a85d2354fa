"""Reads the bursts of 1200 baud FSK that carry caller ID, as Bell 202 or V.23 and at any level.

Real bursts come through a tap with one tone up to 10 dB weaker than the other, on a drifting offset, and with idle bits
between their bytes. spandsp's receiver misses many of those. So a burst is gathered whole and then demodulated, under
one guess at the line's tilt after another, until a message has the right checksum.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from firmware_iface.audio import RATE, Floats
from firmware_iface.signals.meter import BLOCK_SECONDS, Meter

_MIDDLE_HERTZ, _HALF_BAND_HERTZ, _EDGE_HERTZ = 1700, 750, 400
_FILTER_TAPS = 31
_LAG = 4  # samples, in which either tone turns a quarter of a cycle away from the middle
_TILTS_DB = (0, 5, -5, 10, -10)
_BIT_MIDDLES = np.rint(np.arange(10) * RATE / 1200).astype(int)  # the start bit, eight of data and the stop bit
_BIT_SAMPLES, _FRAME_SAMPLES = 7, 67
_SEARCH_SAMPLES = 5

# The high band against the low: real bursts give 3 or more, white noise 2.5, and vowels far less than 1.
_OVER_LOW_BAND, _OVER_LOW_BAND_IN_NOISE = 1.0, 4.0
_ABOVE_NOISE_DB = 4.0
_FALL = 0.3
_FEWEST_BLOCKS, _MOST_BLOCKS = 3, round(3 / BLOCK_SECONDS)
_SURE_BLOCKS = 6
_MESSAGE_TYPES = (0x04, 0x80)
_SEIZURE = b"\x55" * 4


class CallerIdMessage(NamedTuple):
    data: bytes
    """The type, the length and the body, without the checksum."""
    on_hook: bool
    """The alternating bits came first, which an exchange leaves out when the phone is in use."""


class FskReader:
    def __init__(self) -> None:
        self.blocks = 0
        """For how many blocks a burst has been sounding, or something like one."""
        self._heard: deque[bytes] = deque(maxlen=_MOST_BLOCKS)
        self._last_powers = 0.0, 0.0
        self._attempts: Iterator[CallerIdMessage | None] = iter(())

    def feed(self, block: bytes, meter: Meter) -> CallerIdMessage | None:
        """Makes one attempt a block at most, for the deadline's sake."""
        self._heard.append(block)
        ratio = _OVER_LOW_BAND if meter.above_noise > _ABOVE_NOISE_DB else _OVER_LOW_BAND_IN_NOISE
        if meter.high_power > ratio * meter.low_power:
            self.blocks += 1
            # Hiss passes for a burst until it is known as the line's noise, so a fall may be the real end.
            if self.blocks >= _SURE_BLOCKS and meter.high_power < _FALL * self._last_powers[0]:
                self._begin_attempts()
        elif self.blocks:
            self._begin_attempts()
            self.blocks = 0
        self._last_powers = self._last_powers[1], meter.high_power
        if message := next(self._attempts, None):
            self.blocks = 0
        return message

    def finish(self, last_block: bytes) -> CallerIdMessage | None:
        self._heard.append(last_block)
        self._begin_attempts()
        return next(filter(None, self._attempts), None)

    def _begin_attempts(self) -> None:
        if self.blocks >= _FEWEST_BLOCKS:
            burst = np.frombuffer(b"".join([*self._heard][-self.blocks - 2 :]), np.int16)
            # Most short bursts are the hiss of a consonant.
            self._attempts = _attempts(burst.astype(np.float32), _TILTS_DB[: 1 if self.blocks < _SURE_BLOCKS else None])


def _attempts(burst: Floats, tilts: tuple[int, ...]) -> Iterator[CallerIdMessage | None]:
    for tilt in tilts:
        yield (message := _find_message(_read_bytes(_demodulate(burst, tilt))))
        if message:
            return


@cache
def _band_filter(tilt_db: int) -> Floats:
    """Keeps the band's positive frequencies, with the space tone raised by the tilt; as real and imaginary columns."""
    offset = np.fft.fftfreq(256, 1 / RATE) - _MIDDLE_HERTZ
    gain = ((_HALF_BAND_HERTZ - abs(offset)) / _EDGE_HERTZ + 0.5).clip(0, 1)
    gain *= 10 ** (tilt_db / 20 * offset.clip(-600, 600) / 1000)
    taps = np.roll(np.fft.ifft(gain), _FILTER_TAPS // 2)[:_FILTER_TAPS] * np.hanning(_FILTER_TAPS + 4)[2:-2]
    return taps[::-1].astype(np.complex64).view(np.float32).reshape(-1, 2)


def _demodulate(burst: Floats, tilt_db: int) -> Floats:
    """For each sample, from 1 for mark to -1 for space."""
    band = (sliding_window_view(burst, _FILTER_TAPS).copy() @ _band_filter(tilt_db)).view(np.complex64)[:, 0]
    turn = band[_LAG:] * band[:-_LAG].conj() * np.complex64(np.exp(-2j * np.pi * _MIDDLE_HERTZ * _LAG / RATE))
    size = abs(turn)
    idle = 0.01 * size.mean() + 1e-9  # The noise before a burst reads as marks, so that no byte begins in it.
    marks: Floats = (idle - turn.imag) / (idle + size)
    return marks


def _read_bytes(marks: Floats) -> bytes:
    """As a UART does, but each byte is sampled where, just after its edge, all of its bits are clearest."""
    count = len(marks)
    marks = np.concatenate([np.ones(_BIT_SAMPLES), marks, np.ones(_FRAME_SAMPLES)], dtype=np.float32)
    before, (start, *data, stop) = marks[:count], (marks[_BIT_SAMPLES + at :][:count] for at in _BIT_MIDDLES)
    clarity = before - start + stop + sum(map(abs, data))
    edges = np.flatnonzero(start[:-2] + start[1:-1] + start[2:] < -0.6).tolist()
    places, earliest = [], 0
    while (index := bisect_left(edges, earliest)) < len(edges):
        edge = edges[index]
        places.append(edge + int(clarity[edge : edge + _SEARCH_SAMPLES].argmax()))
        earliest = places[-1] + _FRAME_SAMPLES - _SEARCH_SAMPLES
    bits = marks[np.add.outer(np.array(places, int), _BIT_SAMPLES + _BIT_MIDDLES[1:-1])] > 0
    return np.packbits(bits, bitorder="little").tobytes()


def _find_message(data: bytes) -> CallerIdMessage | None:
    for at, (kind, length) in enumerate(pairwise(data)):
        if kind in _MESSAGE_TYPES and len(whole := data[at : at + length + 3]) == length + 3 and sum(whole) % 256 == 0:
            return CallerIdMessage(whole[:-1], _SEIZURE in data[:at])
    return None
