"""Brings samples of any type, rate and number of channels to 16 bits at one rate."""

from __future__ import annotations

from typing import Any

import numpy as np

from firmware_iface.audio import FULL_SCALE, RATE, Samples, to_samples
from firmware_iface.errors import SourceError


class Converter:
    """Takes and gives blocks of (samples, channels). The result does not depend on how the audio is cut into them."""

    def __init__(self, rate: int, channels: int, new_rate: int = RATE) -> None:
        self._channels = channels
        self._resampler: Any = None
        if rate != new_rate:
            import soxr

            self._resampler = soxr.ResampleStream(rate, new_rate, channels)

    def convert(self, block: Any, last: bool = False) -> Samples:
        block = _with_channels(_on_sixteen_bit_scale(block), self._channels)
        if self._resampler:
            block = self._resampler.resample_chunk(np.ascontiguousarray(block, np.float32), last=last)
        return np.ascontiguousarray(block if block.dtype == np.int16 else to_samples(block))

    def finish(self) -> Samples:
        """What the resampler was holding back."""
        return self.convert(np.zeros((0, self._channels), np.int16), last=True)


def _on_sixteen_bit_scale(block: Any) -> Any:
    if block.dtype == np.int16:
        return block
    if block.dtype == np.uint8:
        return (block.astype(np.int16) - 128) * 256
    if block.dtype.kind == "i":
        return block.astype(np.float32) * np.float32(FULL_SCALE / -np.iinfo(block.dtype).min)
    if block.size and not -16 <= block.min() <= block.max() <= 16:
        block = np.nan_to_num(block, posinf=1.0, neginf=-1.0)
        if np.abs(block).max() > 16:
            raise SourceError("its floating-point samples go far past full scale; they should lie between -1 and 1")
    return block.astype(np.float32, copy=False) * np.float32(FULL_SCALE)


def _with_channels(block: Any, channels: int) -> Any:
    """For a joined file, which keeps the channels of its first part: those beyond are mixed into the last."""
    if block.shape[1] > channels:
        return np.column_stack([block[:, : channels - 1], block[:, channels - 1 :].mean(axis=1, dtype=np.float32)])
    return block if block.shape[1] == channels else np.pad(block, [(0, 0), (0, channels - block.shape[1])])
