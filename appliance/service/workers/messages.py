"""What the control process and a line worker say to each other, as pickles over a socket pair of their own.

Lines, streams and plans go by number. A line gets a new number when its source changes, so that late news of the old
one cannot be taken for the new one's.
"""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from typing import Any, NamedTuple

from appliance.service.calls.outputs import BoardCommand
from appliance.speech.decoder import Plan
from firmware_iface.events import Standing
from firmware_iface.settings import LineSettings, SourceSettings

_LENGTH_BYTES = 4


class LineOrder(NamedTuple):
    source: SourceSettings
    settings: LineSettings
    plans: tuple[int | None, ...]  # by slot


@dataclass(frozen=True)
class Plans:
    new: dict[int, Plan]
    keep: set[int]  # the worker forgets all others


@dataclass(frozen=True)
class Serve:
    """All of the worker's lines from now on. With none, it reports their last hits and exits."""

    lines: dict[int, LineOrder]
    new_model: bool  # its descriptor has been sent, with this order or before it
    realtime: bool
    clips: bool


@dataclass(frozen=True)
class SwapGrammar:
    """A call's Listen, with the plan by its number."""

    plan: int | None


@dataclass(frozen=True)
class ForStream:
    stream: int
    command: SwapGrammar | BoardCommand


@dataclass(frozen=True)
class TellStanding:
    line: str
    inquiry: int
    standing: Standing | None


Command = Plans | Serve | ForStream | TellStanding


class News(NamedTuple):
    """A board's event, a search's result, Shed or Retired. Closed comes after a stream's last result."""

    line: int
    stream: int | None
    side: str | None
    seconds: float  # of the stream, when this happened
    event: object
    clip: bytes | None = None  # the audio of a hit, or of a message


@dataclass(frozen=True)
class Retired:
    """The line has been removed, and all that it heard is told."""


class Counts(NamedTuple):
    """A line's totals since its worker took it."""

    frames: int = 0
    late_frames: int = 0
    lost_frames: int = 0
    level: float | None = None
    is_starting: bool = False


@dataclass(frozen=True)
class Pulse:
    """Sent from the frame loop a few times a second, so it also shows that the worker is working."""

    lines: dict[int, Counts]
    stream_seconds: dict[int, dict[int, float]]  # how far each line's streams have come
    refused: tuple[str, ...]  # what the worker asked the system for in vain


def pack(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(body).to_bytes(_LENGTH_BYTES) + body


class Unpacker:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Any]:
        """The messages that are now whole."""
        self._pending += data
        messages = []
        while len(self._pending) >= (end := _LENGTH_BYTES + int.from_bytes(self._pending[:_LENGTH_BYTES])):
            messages.append(pickle.loads(self._pending[_LENGTH_BYTES:end]))
            del self._pending[:end]
        return messages
