"""What comes out of a call. A command does nothing once the call is over, or where its board cannot obey."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from appliance.speech.decoder import Plan
from firmware_iface.audio import Samples

if TYPE_CHECKING:  # workers import this, and have no use for these
    from appliance.reporting.event_types import CallFacts, EventBody
    from firmware_iface.gpio import Pin

GRACE_SECONDS = 3.0  # for news that is due, but may never come from a faulty board or a peer that stops sending


@dataclass(frozen=True)
class Tell:
    event: EventBody
    facts: CallFacts


@dataclass(frozen=True)
class SetTimer:
    """Asks for one TimeIsUp, in place of any that was asked for before."""

    seconds: float


@dataclass(frozen=True)
class TimeIsUp:
    pass


@dataclass(frozen=True)
class Listen:
    """Fills the GRAMMAR slot with a search that hears nothing from before."""

    plan: Plan | None


@dataclass(frozen=True)
class Play:
    prompt: Samples


@dataclass(frozen=True)
class StopPlaying:
    pass


@dataclass(frozen=True)
class HangUp:
    result: Mapping[str, str] | None = None  # for a PBX's dialplan


@dataclass(frozen=True)
class KeepPrivate:
    """While a stream is private, nothing is searched for in it."""

    private: bool


@dataclass(frozen=True)
class Record:
    """Asks for one Recorded, when the caller has finished or the time is over."""

    seconds: float


@dataclass(frozen=True)
class Recorded:
    """It comes with a clip, unless nothing was said."""

    seconds: float


@dataclass(frozen=True)
class Remember:
    number: str


@dataclass(frozen=True)
class Announce:
    speaker: str
    sound: Samples


@dataclass(frozen=True)
class SwitchPin:
    pin: Pin
    seconds: float


BoardCommand = Play | StopPlaying | HangUp | KeepPrivate | Record
Output = Tell | SetTimer | Listen | Remember | Announce | SwitchPin | BoardCommand
