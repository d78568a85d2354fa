"""Plays a sound on a device that is no line's, such as a speaker in the room."""

import time

import alsaaudio
import numpy as np

from firmware_iface.alsa.pcm import close_pcm, open_pcm
from firmware_iface.audio import FRAME_SECONDS, RATE, Samples
from firmware_iface.errors import SourceError
from firmware_iface.resampler import Resampler

_PERIODS = 20
_SPARE_SECONDS = 5.0


def play_aloud(device: str, sound: Samples) -> None:
    """Blocks until it has been played. The device is held only meanwhile. Raises SourceError."""
    pcm = open_pcm(device, alsaaudio.PCM_PLAYBACK, _PERIODS, 1)
    try:
        resampler, frame_bytes = Resampler(RATE, pcm.rate, pcm.channels), pcm.channels * pcm.coding.width
        padded = np.pad(sound, (0, pcm.buffer_frames * RATE // pcm.rate + RATE // 10))  # pushes the last words out
        deadline = time.monotonic() + len(padded) / RATE + _SPARE_SECONDS
        for at in range(0, len(padded), RATE // 10):
            piece = np.repeat(padded[at : at + RATE // 10, None], pcm.channels, axis=1)
            unwritten = pcm.coding.encode(resampler.convert(piece).ravel())
            while unwritten:
                if (written := pcm.handle.write(unwritten)) > 0:
                    unwritten = unwritten[written * frame_bytes :]
                elif time.monotonic() > deadline:
                    raise SourceError("the device takes no audio")
                else:
                    time.sleep(FRAME_SECONDS)
    except alsaaudio.ALSAAudioError as error:
        raise SourceError(str(error)) from error
    finally:
        close_pcm(pcm)
