"""What the code that follows calls' signalling tells the code that hears them. A *leg* is one party's audio."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

CODECS = ("PCMU", "PCMA", "G722", "OPUS")
"""As SDP names them, the cheapest first."""
KEY_EVENTS, NOISE = "TELEPHONE-EVENT", "CN"
ENCRYPTED = "it is encrypted"


def unknown_codec(name: str) -> str:
    return f"its codec is {name}, and not G.711, G.722 or Opus"


class Parties(NamedTuple):
    """As the peer wrote them; a text is empty where it wrote none."""

    call_id: str
    number: str = ""
    name: str = ""
    called: str = ""


class SrtpKeys(NamedTuple):
    suite: str
    theirs: bytes
    ours: bytes


class Media(NamedTuple):
    names: Mapping[int, str]
    """Of each payload type."""
    remote: tuple[str, int] | None = None
    """Where the peer says that it is. An empty host stands for the one that its signalling comes from."""
    sending: int | None = None
    """The payload type for prompts; None while the peer wants no audio."""
    is_held: bool = False
    srtp: SrtpKeys | None = None
    wanted: Mapping[int, str] = {}
    """The payload types that the peer named, in its order."""


@dataclass(slots=True)
class Ready:
    """The port or the interface is open."""


@dataclass(slots=True)
class Trouble:
    kind: str
    message: str | None
    """None once it is over. After one of the kind "device", nothing more comes."""


@dataclass(slots=True)
class Offered:
    call: int
    parties: Parties
    is_recording: bool


@dataclass(slots=True)
class Withdrawn:
    """An offered call has stopped ringing, unanswered."""

    call: int


@dataclass(slots=True)
class LegOpened:
    leg: int
    parties: Parties
    side: str | None
    media: Media
    peer: str = ""
    """The host that signals it."""
    inferred: bool = False
    seconds_ago: float = 0.0
    """Since its call began."""
    overheard: bool = True
    early: bool = False
    """Its call is not yet answered."""


@dataclass(slots=True)
class LegAnswered:
    """For one that was opened early."""

    leg: int


@dataclass(slots=True)
class Dialling:
    """The leg's caller is being put through, and should hear it ring."""

    leg: int


@dataclass(slots=True)
class Joined:
    """Whoever was dialled has picked up: from now on, the two legs' audio goes to each other."""

    leg: int
    other: int
    media: Media
    peer: str


@dataclass(slots=True)
class LegChanged:
    leg: int
    media: Media


@dataclass(slots=True)
class LegClosed:
    leg: int
    cause: str | None
    """None where the far end hung up."""
    inferred: bool = False


@dataclass(slots=True)
class Pressed:
    leg: int
    key: str


@dataclass(slots=True)
class Tapped:
    """RTP packets, each with its leg."""

    packets: list[tuple[int, bytes]]


@dataclass(slots=True)
class CannotHear:
    parties: Parties
    cause: str


LegNotice = LegOpened | LegAnswered | LegChanged | LegClosed | Dialling | Joined | Pressed | Tapped
Notice = Ready | Trouble | Offered | Withdrawn | CannotHear | LegNotice
