"""The recordings that can be read: their names, which matter only where there is no header, and their limits."""

from typing import Any, NamedTuple

from firmware_iface.audio import MAX_CHANNELS, RATE
from firmware_iface.errors import SourceError

MIN_RATE, MAX_RATE = 4000, 384000


class Block(NamedTuple):
    samples: Any
    """(samples, channels), of the codec's own type."""
    rate: int


class Bare(NamedTuple):
    demuxer: str
    rate: int | None = None


BARE_FORMATS = {
    **dict.fromkeys((".ulaw", ".ul", ".mu", ".ulw", ".pcmu"), Bare("mulaw", RATE)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma"), Bare("alaw", RATE)),
    **dict.fromkeys((".sln", ".slin"), Bare("s16le", RATE)),
    **{f".sln{khz}": Bare("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": Bare("s16le", 44100),
    ".gsm": Bare("gsm"),
    **dict.fromkeys((".g722", ".722"), Bare("g722")),
}
SUFFIXES = frozenset(BARE_FORMATS) | {
    *(".wav", ".wav49", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".spx", ".m4a", ".mp4", ".aac", ".3gp"),
    *(".3ga", ".amr", ".awb", ".webm", ".mka", ".wma", ".au", ".sph", ".aif", ".aiff", ".caf"),
}
"""In lower case, to tell recordings from other files."""


def check_limits(rate: int, channels: int) -> tuple[int, int]:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SourceError(f"its rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    if not 0 < channels <= MAX_CHANNELS:
        raise SourceError(f"it has {channels} channels, and the limit is {MAX_CHANNELS}")
    return rate, channels
