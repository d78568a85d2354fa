"""The one interface to telephone hardware: frames in, signals in and, where the board can, play and hang up.

    board = open_board(parse_source("alsa:hw:CARD=Device"))   # from firmware_iface.sources and .settings
    board.set_line(LineSettings("reception", dtmf=True))
    while True:                                               # wake at each multiple of 10 ms of time.monotonic()
        for stream, event in board.poll(time.monotonic()):    # see firmware_iface.events
            ...

Use a board from one thread. Nothing here blocks but `close`, and nothing raises for a device's sake: trouble comes as
PresentFaults, and the board keeps trying to reopen by itself. A request for a stream that has closed, or for
something that the board cannot do, is ignored.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from firmware_iface.audio import FRAME_SECONDS, Samples
from firmware_iface.behaviour import Behaviour
from firmware_iface.events import CallEnd, Event, PresentFaults, Report, Standing, Stream
from firmware_iface.settings import LineSettings, SourceSettings


class Board(ABC):
    BEHAVIOUR: ClassVar[Behaviour]

    def __init__(self, source: SourceSettings) -> None:
        self.source = source
        self.lines: dict[str, LineSettings] = {}
        self._reports: list[Report] = []
        self._faults: dict[tuple[str | None, str], str] = {}
        self._published: dict[str, dict[str, str]] = {}
        self._polled = 0.0

    @property
    def is_starting(self) -> bool:
        """Whether it has yet to find out if it works, where no audio would show that."""
        return False

    def poll(self, now: float) -> list[Report]:
        """All that has happened since the last poll. `now` is `time.monotonic()`."""
        self._advance(now)
        self._polled = now
        return self.take_reports()

    def take_reports(self) -> list[Report]:
        """What is waiting to be reported, without a look at the device."""
        reports, self._reports = self._reports, []
        return reports

    def set_source(self, source: SourceSettings) -> None:
        """For one with the same `fixed` settings. The calls go on."""
        self.source = source

    def set_line(self, line: LineSettings) -> None:
        """Adds a line, or changes the settings of the one with its name. No other line loses a frame."""
        self.lines[line.name] = line
        self._publish_faults(line.name)

    def remove_line(self, name: str) -> None:
        """Ends the line's calls and streams; the next poll reports that."""
        del self.lines[name]
        self._published.pop(name, None)
        self._faults = {key: message for key, message in self._faults.items() if key[0] != name}

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:  # noqa: B027
        """Replies to the Inquiry with that number."""

    def play(self, stream: Stream, prompt: Samples) -> None:  # noqa: B027
        """Starts an 8 kHz prompt in place of any that is playing; Played follows. Its echo is kept out of Audio."""

    def stop(self, stream: Stream) -> None:  # noqa: B027
        """Cuts the prompt short, for a caller who interrupts."""

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:  # noqa: B027
        """Ends the call; `end` or a plain CallEnd follows. A tap cannot free the line: it ends the inferred call."""

    def close(self) -> list[Report]:
        """Hangs up, lets go of the device, and returns the last reports, which close every stream."""
        for name in list(self.lines):
            self.remove_line(name)
        self._release()
        return self.take_reports()

    @abstractmethod
    def _advance(self, now: float) -> None:
        """Does the board's work for one period."""

    def _release(self) -> None:  # noqa: B027
        """Lets go of the device for good."""

    def _arrival(self, now: float) -> float:
        """When the first of the audio found now came: the last poll missed it, so about half a frame after that."""
        return min(now, self._polled + FRAME_SECONDS / 2) if self._polled else now

    def _report(self, stream: Stream, *events: Event) -> None:
        self._reports += [(stream, event) for event in events]

    def _set_fault(self, kind: str, message: str | None, line: str | None = None) -> None:
        """States what is so now, of one line or of all; None is no fault. It costs little to say so in every period."""
        if self._faults.get((line, kind)) == message:
            return
        if message:
            self._faults[line, kind] = message
        else:
            del self._faults[line, kind]
        for name in self.lines:
            self._publish_faults(name)

    def _present_faults(self, line: str) -> dict[str, str]:
        """The whole board's come last, as they explain a line's own."""
        return {kind: text for owner in (line, None) for (of, kind), text in self._faults.items() if of == owner}

    def _publish_faults(self, line: str) -> None:
        if (present := self._present_faults(line)) != self._published.get(line, {}):
            self._published[line] = present
            self._report(Stream(line), PresentFaults(present))
