"""Tells 16-bit linear audio from a codec's bytes that were sent as if they were."""

import numpy as np

from firmware_iface.audio import Samples

# Packed bytes, read as samples, are louder and rougher than any line. Only a codec's digital silence is neither.
_LOUD, _ROUGH, _SMOOTH, _STILL = 8000, 4000, 2000, 5
_PACKETS_TO_REFUSE, _PACKETS_TO_ACCEPT = 10, 100


class LinearCheck:
    def __init__(self) -> None:
        self._doubt = 0

    def refuses(self, samples: Samples) -> bool:
        """Takes each packet in turn; once it has refused or is satisfied, it costs nothing more."""
        if -_PACKETS_TO_ACCEPT < self._doubt < _PACKETS_TO_REFUSE and len(samples) > 1:
            wide = samples.astype(np.int32)
            size, step = np.abs(wide).mean(), np.abs(np.diff(wide)).mean()
            if size > _LOUD and step > _ROUGH:
                self._doubt += 1
            elif size < _LOUD and _STILL < step < _SMOOTH:
                self._doubt -= 1
        return self._doubt >= _PACKETS_TO_REFUSE
