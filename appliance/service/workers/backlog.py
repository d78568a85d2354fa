"""What has come from a source with bursts, kept in order until the decoder can take it without shedding."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from firmware_iface.audio import RATE
from firmware_iface.events import Audio, Event, Gap, Rewind, Stream

BYTES_PER_SECOND = 2 * RATE

# A peer that sends ahead is fed at the pace of a line, plus whatever an idle decoder can take.
_JITTER_SECONDS = 0.2
_MOST_AHEAD_SECONDS = 1.3
_SPARE_SECONDS = 4.0  # of audio in one period, for all such peers together


class StartAgain:
    """Comes before the first audio after a Rewind, so a call that merely ends there costs no new decoder."""


@dataclass(slots=True)
class Again:
    """Audio that a decoder has had before, for the one that takes its place."""

    pcm: bytes


class GrammarAgain:
    """Stands in that audio where the grammar is to start listening."""


Held = Event | StartAgain | Again | GrammarAgain


def seconds_ahead(streams: int, *, busy: bool) -> float:
    """How far ahead of a line's pace each of so many may be fed."""
    return _JITTER_SECONDS if busy else max(_JITTER_SECONDS, min(_MOST_AHEAD_SECONDS, _SPARE_SECONDS / streams))


class Backlog:
    """It keeps its stream's `backlog` up to date."""

    def __init__(self, stream: Stream) -> None:
        self.held: deque[Held] = deque()
        self._stream = stream
        self._fed_until = 0.0  # when the decoder would have had its audio from a peer that is not ahead
        self._rewound = False

    def lets_pass(self, audio: Audio, now: float) -> bool:
        """Nearly all audio comes at a line's pace, and need not be held at all."""
        fed_until = max(self._fed_until, now) + len(audio.pcm) / BYTES_PER_SECOND
        if self.held or self._rewound or fed_until > now + _JITTER_SECONDS:
            return False
        self._fed_until = fed_until
        return True

    def add(self, event: Event) -> None:
        if self._rewound and isinstance(event, Audio | Gap):
            self.held.append(StartAgain())
            self._rewound = False
        self.held.append(event)
        if type(event) is Audio:
            self._stream.backlog += len(event.pcm) / BYTES_PER_SECOND
        elif type(event) is Rewind:
            self._rewound = True

    def repeat(self, pcm: bytes, grammar_from: int) -> None:
        """Puts it before all else."""
        self.held.extendleft([Again(pcm[grammar_from:]), GrammarAgain(), Again(pcm[:grammar_from])])

    def cancel_repeat(self) -> None:
        self.held = deque(event for event in self.held if not isinstance(event, Again | GrammarAgain))

    def release(self, now: float, ahead: float, *, busy: bool) -> Iterator[Held]:
        self._fed_until = max(self._fed_until, now) if busy else now
        while self.held:
            event = self.held.popleft()
            if type(event) is Audio or type(event) is Again:
                room = max(int((now + ahead - self._fed_until) * BYTES_PER_SECOND) & ~1, 0)
                if room < len(event.pcm):
                    self.held.appendleft(replace(event, pcm=event.pcm[room:]))
                    if not room:
                        return
                    event = replace(event, pcm=event.pcm[:room])
                self._fed_until += (seconds := len(event.pcm) / BYTES_PER_SECOND)
                if type(event) is Audio:
                    self._stream.backlog -= seconds
            yield event
        self._stream.backlog = 0.0
