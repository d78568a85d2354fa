"""Makes one source's RTP packets, without I/O."""

import random

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.network.rtp import HEADER, Packet, signed
from firmware_iface.network.rtp_format import Format
from firmware_iface.resampler import Resampler

_MOST_SEQUENCE_STEP = 1000


class RtpWriter:
    """Its numbers run on through a change of format or of origin, as some peers take no second source by SRTP."""

    def __init__(self, format: Format) -> None:
        self.use(format)
        self._source, self._sequence, self._timestamp = (random.getrandbits(bits) for bits in (32, 16, 32))
        self._sent_until: float | None = None
        self._origin: tuple[int, int, int] | None = None
        """Of the packets that are passed on: their source, and what is added to their sequence and timestamp."""

    def use(self, format: Format) -> None:
        self._format, self._resampler = format, Resampler(RATE, format.rate)

    def packet(self, samples: Samples, now: float) -> bytes:
        marker, timestamp = self._sent_until is None or now > self._sent_until, self._timestamp_at(now)
        self._sent_until = max(now, self._sent_until or now) + len(samples) / RATE
        converted = np.ravel(self._resampler.convert(samples[:, None]))
        self._sequence, self._timestamp = self._sequence + 1, timestamp + len(converted) * self._format.ticks
        header = self._header(marker, self._format.payload_type, self._sequence, timestamp)
        return header + self._format.coding.encode(converted)

    def pass_on(self, packet: Packet, payload_type: int, now: float) -> bytes:
        """Another source's packet as one of ours. Its holes and its order stay as they are."""
        source, to_sequence, to_timestamp = self._origin or (None, 0, 0)
        step = signed(packet.sequence + to_sequence - self._sequence, 16)
        if is_new := source != packet.source or abs(step) > _MOST_SEQUENCE_STEP:
            step, to_timestamp = 1, self._timestamp_at(now) - packet.timestamp
            self._origin = packet.source, self._sequence + 1 - packet.sequence, to_timestamp
        sequence, timestamp = self._sequence + step, packet.timestamp + to_timestamp
        if step > 0:
            self._sequence, self._timestamp, self._sent_until = sequence, timestamp, now
        return self._header(packet.marker or is_new, payload_type, sequence, timestamp) + packet.payload

    def _timestamp_at(self, now: float) -> int:
        silence = 0.0 if self._sent_until is None else max(0.0, now - self._sent_until)
        return self._timestamp + round(silence * self._format.rate) * self._format.ticks

    def _header(self, marker: bool, payload_type: int, sequence: int, timestamp: int) -> bytes:
        return HEADER.pack(0x80, marker << 7 | payload_type, sequence & 0xFFFF, timestamp & 0xFFFFFFFF, self._source)
