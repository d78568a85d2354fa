"""The form that all audio takes here: 8 kHz, 16 bits, counted in frames of 10 ms."""

import numpy as np
from numpy.typing import NDArray

RATE = 8000
FRAME_SAMPLES = 80
FRAME_BYTES = 2 * FRAME_SAMPLES
FRAME_SECONDS = FRAME_SAMPLES / RATE
FULL_SCALE = 32768
MAX_CHANNELS = 128

Samples = NDArray[np.int16]
Floats = NDArray[np.float32]


def to_samples(floats: Floats) -> Samples:
    """Rounds and clips values that are already on the 16-bit scale."""
    samples: Samples = np.rint(floats).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    return samples


def padded(samples: Samples, length: int) -> Samples:
    """Filled up with silence."""
    return samples if len(samples) >= length else np.concatenate([samples, np.zeros(length - len(samples), np.int16)])
