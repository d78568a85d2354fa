"""How loud a line is: listening to a source that no line has, and putting a level into words."""

from __future__ import annotations

import time

from firmware_iface.events import Audio, PresentFaults
from firmware_iface.settings import LineSettings, SourceSettings
from firmware_iface.sources import open_board

# In dB of full scale, for the loudest 40 ms of the last half second.
SILENT_BELOW = -55
QUIET_BELOW = -35
LOUD_ABOVE = -6


class Probe:
    """Opens a source as a line would. Poll it at least a few times a second, and close it."""

    def __init__(self, source: SourceSettings, channels: tuple[int, ...] = (0,)) -> None:
        self.levels: dict[int, float] = {}
        self.peaks: dict[int, float] = {}
        self.faults: dict[int, str] = {}
        self._board = open_board(source)
        for channel in channels:
            self._board.set_line(LineSettings(str(channel), channel))

    @property
    def is_starting(self) -> bool:
        return self._board.is_starting

    def poll(self) -> None:
        for stream, event in self._board.poll(time.monotonic()):
            channel = int(stream.line)
            if isinstance(event, Audio) and stream.level is not None:
                self.levels[channel] = stream.level
                self.peaks[channel] = max(stream.level, self.peaks.get(channel, stream.level))
            elif isinstance(event, PresentFaults) and event.present:
                self.faults[channel] = "; ".join(event.present.values())
            elif isinstance(event, PresentFaults):
                self.faults.pop(channel, None)

    def close(self) -> None:
        self._board.close()


def decibels(level: float | None) -> str:
    return "no audio" if level is None else f"{level:.0f} dB"


def verdict(peak: float | None) -> str:
    """On the loudest moment of some speech."""
    if peak is None or peak < SILENT_BELOW:
        return "silent"
    return "too quiet" if peak < QUIET_BELOW else "too loud" if peak > LOUD_ABOVE else "good"
