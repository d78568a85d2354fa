"""Makes RTP packets of a prompt, without I/O."""

import random

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.network.rtp import HEADER
from firmware_iface.network.rtp_format import Format
from firmware_iface.resampler import Resampler


class RtpWriter:
    """Makes packets in the format that the far end sends."""

    def __init__(self, format: Format) -> None:
        self._format = format
        self._resampler = Resampler(RATE, format.rate)
        self._source, self._sequence, self._timestamp = (random.getrandbits(bits) for bits in (32, 16, 32))
        self._sent_until: float | None = None

    def packet(self, samples: Samples, now: float) -> bytes:
        silence = 0.0 if self._sent_until is None else max(0.0, now - self._sent_until)
        marker = 128 if self._sent_until is None or silence else 0
        self._sent_until = max(now, self._sent_until or now) + len(samples) / RATE
        converted = np.ravel(self._resampler.convert(samples[:, None]))
        timestamp = (self._timestamp + round(silence * self._format.rate) * self._format.ticks) & 0xFFFFFFFF
        self._sequence, self._timestamp = (self._sequence + 1) & 0xFFFF, timestamp + len(converted) * self._format.ticks
        header = HEADER.pack(0x80, marker | self._format.payload_type, self._sequence, timestamp, self._source)
        return header + self._format.coding.encode(converted)
