"""What a board reports. Each event belongs to a `Stream`, and a stream's events come in the order they happened.

A stream of audio runs: Opened, then Audio, Gap and signals, then Closed. Where the source knows its calls (a file, a
modem, the network) a stream is one call, with CallStart right after Opened and CallEnd right before Closed. On a
tap (ALSA) the stream lasts as long as the line, and inferred calls come and go inside it.

What concerns a line rather than one of its streams (PresentFaults, Ended, Inquiry, Unheard, a Ring or CallerId before
the answer) may come on a stream that was never opened, of which only `line` matters.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import ceil

from firmware_iface.audio import FRAME_BYTES, FRAME_SECONDS

KEYS = "0123456789*#ABCD"
FAR_END_HUNG_UP, BOX_HUNG_UP = "far end hung up", "box hung up"


@dataclass(slots=True, eq=False)
class Stream:
    """One run of audio that needs a decoder of its own. It is hashable, by identity."""

    line: str
    side: str | None = None
    level: float | None = None
    """The loudest 50 ms of the last half second, as RMS in dB of full scale; the board keeps it up to date."""
    backlog: float = 0.0
    """Set by the reader: the seconds of audio that it has not yet taken. A board that can make its peer wait does."""
    in_use: bool = False
    """Set by the reader while the stream has a decoder, which may be for a moment after Closed."""


@dataclass(slots=True)
class Opened:
    """The stream begins: give it a fresh decoder."""


@dataclass(slots=True)
class Closed:
    """The stream is over: flush its decoder."""


@dataclass(slots=True)
class Audio:
    """8 kHz, 16-bit samples in the machine's byte order: usually one frame, but any number of them can come."""

    pcm: bytes
    ready: float
    """When the source had the first frame ready, on `time.monotonic`; each further one is 10 ms younger."""

    def late_frames(self, taken: float) -> int:
        """How many of these frames had waited more than 10 ms by the time `taken`."""
        overdue = taken - self.ready - FRAME_SECONDS
        return min(ceil(overdue / FRAME_SECONDS), ceil(len(self.pcm) / FRAME_BYTES)) if overdue > 0 else 0


@dataclass(slots=True)
class Gap:
    """Samples that were lost here. Count them into the stream's time; nothing was inserted for them."""

    samples: int
    cause: str


@dataclass(slots=True)
class Rewind:
    """The last samples were silence that stood in for late audio: take them back. Only sources with `bursts` do so."""

    samples: int


@dataclass(slots=True)
class CallStart:
    cause: str
    inferred: bool = False
    """Guessed from the audio, so no reason to reset a decoder."""
    call: str | None = None
    """The PBX's own id."""
    samples_ago: int = 0
    """How long before this point of the stream the call began."""
    certain: bool = True
    """False where this may be the call before, going on after a pause."""
    sender: str | None = None
    """Where each call has its own stream but its end is a guess: the same for a call that goes on in a new one."""
    caller: CallerId | None = None
    called: str | None = None
    pbx_id: str | None = None
    overheard: bool = False
    """The PBX lets the box listen to other people's call, rather than answer it."""
    early: bool = False
    """It begins with early media, such as ringback or an announcement. Answered follows, unless nobody answers."""


@dataclass(slots=True)
class Answered:
    """A call that began with early media has been picked up."""


@dataclass(slots=True)
class CallEnd:
    cause: str
    inferred: bool = False
    result: Mapping[str, str] | None = None
    """From whoever hangs up, for the PBX's dialplan."""


@dataclass(slots=True)
class Ring:
    count: int
    """1 for a call's first ring."""
    of: CallStart | None = None
    """The call, where several can ring at once."""


@dataclass(slots=True)
class CallerId:
    """Printable text only; a field that was absent or garbled is None."""

    number: str | None = None
    name: str | None = None
    withheld: str | None = None
    """Why there is no number: "private" or "unavailable"."""
    waiting: bool = False
    """A second caller's, by call waiting: the call in progress keeps its own."""


class Standing(StrEnum):
    KNOWN = "known"
    REMEMBERED = "remembered"
    """Has passed a dialog, and so rings through. That proves little, so the call is still listened to."""
    BLOCKED = "blocked"


@dataclass(slots=True)
class Inquiry:
    """Asks for the caller's standing, before the call is answered. Reply with `Board.tell_standing`."""

    number: int
    start: CallStart


@dataclass(slots=True)
class Unheard:
    """A call whose audio cannot be had or understood."""

    start: CallStart
    cause: str


@dataclass(slots=True)
class Key:
    """One press of 0-9, *, # or A-D. It comes only from lines with `dtmf`."""

    key: str


@dataclass(slots=True)
class Tone:
    name: str
    """One of "dial", "ringback", "busy", "congestion" and "fax"."""


@dataclass(slots=True)
class Played:
    """A prompt has gone out to its end. None comes for a prompt that was stopped or replaced."""


@dataclass(slots=True)
class PresentFaults:
    """All that is wrong with the line now. It comes whenever that changes."""

    present: dict[str, str]
    """A message for each kind, such as "device" or "clipping"."""


@dataclass(slots=True)
class Ended:
    """A `file:` line has played to its end, or has failed; nothing more will come from it."""


Signal = Ring | Answered | CallerId | Inquiry | Unheard | Key | Tone
Event = Opened | Closed | Audio | Gap | Rewind | CallStart | CallEnd | Signal | Played | PresentFaults | Ended
Report = tuple[Stream, Event]
