"""The codecs that SIP calls agree on. Each gives and takes 8 kHz samples, and may keep state between packets."""

from functools import cached_property
from typing import Any

import numpy as np

from firmware_iface._rtp_codecs import ffi, lib
from firmware_iface.audio import RATE, Samples
from firmware_iface.codings import CODINGS, Coding
from firmware_iface.network.rtp_format import Format

_G722_BITS = 64_000
_OPUS_CLOCK = 48_000
_LONGEST_OPUS_SAMPLES, _LONGEST_OPUS_BYTES = 960, 1275  # 120 ms, and one frame


def format_of(payload_type: int, name: str) -> Format:
    """`name` is SDP's."""
    if name in ("PCMU", "PCMA"):
        return Format(payload_type, CODINGS["MU_LAW" if name == "PCMU" else "A_LAW"], RATE)
    codec = _G722() if name == "G722" else _Opus()
    return Format(payload_type, Coding(1, codec.decode, codec.encode), RATE, codec.TICKS)


class _G722:
    """Its lower band alone, which is a telephone's."""

    TICKS = 1  # RFC 3551 counts it at 8 kHz

    def __init__(self) -> None:
        options = ffi.NULL, _G722_BITS, lib.G722_SAMPLE_RATE_8000
        self._decoder = ffi.gc(lib.g722_decode_init(*options), lib.g722_decode_free)
        self._encoder = ffi.gc(lib.g722_encode_init(*options), lib.g722_encode_free)

    def decode(self, data: bytes) -> Samples:
        samples = np.empty(len(data), np.int16)
        lib.g722_decode(self._decoder, ffi.from_buffer("int16_t[]", samples), data, len(data))
        return samples

    def encode(self, samples: Samples) -> bytes:
        data = ffi.new("uint8_t[]", len(samples))
        lib.g722_encode(self._encoder, data, ffi.from_buffer("int16_t[]", samples), len(samples))
        return bytes(data)


class _Opus:
    TICKS = _OPUS_CLOCK // RATE

    @cached_property
    def _decoder(self) -> Any:
        return ffi.gc(lib.opus_decoder_create(RATE, 1, ffi.NULL), lib.opus_decoder_destroy)

    @cached_property
    def _encoder(self) -> Any:
        encoder = lib.opus_encoder_create(RATE, 1, lib.OPUS_APPLICATION_VOIP, ffi.NULL)
        lib.opus_encoder_ctl(encoder, lib.OPUS_SET_COMPLEXITY_REQUEST, 1)  # It runs on the frame thread.
        return ffi.gc(encoder, lib.opus_encoder_destroy)

    def decode(self, data: bytes) -> Samples:
        """Nothing for a damaged packet."""
        samples = np.empty(_LONGEST_OPUS_SAMPLES, np.int16)
        count = lib.opus_decode(self._decoder, data, len(data), ffi.from_buffer("int16_t[]", samples), len(samples), 0)
        return samples[: max(count, 0)]

    def encode(self, samples: Samples) -> bytes:
        data = ffi.new("uint8_t[]", _LONGEST_OPUS_BYTES)
        count = lib.opus_encode(self._encoder, ffi.from_buffer("int16_t[]", samples), len(samples), data, len(data))
        return bytes(ffi.buffer(data, max(count, 0)))
