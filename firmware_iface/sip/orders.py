"""What a board tells its SIP agent."""

from dataclasses import dataclass

from firmware_iface.settings import SourceSettings

RINGING, UNAVAILABLE, DECLINE = 180, 480, 603
TRANSFER_SECONDS = 120.0  # for whoever is called to pick up


@dataclass(slots=True)
class Configure:
    """The first order. A later one changes only `peers` and `max_calls`."""

    source: SourceSettings
    records: bool


@dataclass(slots=True)
class Respond:
    """To an offered call, without answering it."""

    call: int
    status: int


@dataclass(slots=True)
class PickUp:
    call: int


@dataclass(slots=True)
class Release:
    """Ends the leg's call."""

    leg: int


@dataclass(slots=True)
class Refer:
    """Transfers the leg's call. LegClosed tells how that went."""

    leg: int
    extension: str


Order = Configure | Respond | PickUp | Release | Refer
