"""A WAV whose samples are as a line gives them needs no library, which would cost 30 ms and 15 MB to load."""

from collections.abc import Iterator

from firmware_iface.codings import CODINGS
from firmware_iface.recording.formats import Block, check_limits
from firmware_iface.recording.parts import Wav

_CODINGS = {(1, 16): CODINGS["S16_LE"], (6, 8): CODINGS["A_LAW"], (7, 8): CODINGS["MU_LAW"]}  # by tag and bits


def is_plain(wav: Wav) -> bool:
    return (wav.layout.tag, wav.layout.bits) in _CODINGS


class PlainDecoding:
    loss = None

    def __init__(self, part: Wav) -> None:
        self.part, self.seconds = part, 0.0
        self.rate, self.channels = check_limits(part.layout.rate, part.layout.channels)

    def close(self) -> None:
        pass

    def blocks(self, seconds: float) -> Iterator[Block]:
        coding = _CODINGS[self.part.layout.tag, self.part.layout.bits]
        for data in self.part.packets(seconds):
            samples = coding.decode(data)
            samples = samples[: len(samples) // self.channels * self.channels].reshape(-1, self.channels)
            self.seconds += len(samples) / self.rate
            yield Block(samples.copy(), self.rate)
