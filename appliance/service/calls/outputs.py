"""What comes out of a call. A command does nothing once the call is over, or where its board cannot obey."""

from __future__ import annotations

from dataclasses import dataclass

from appliance.reporting.event_types import CallFacts, EventBody
from appliance.speech.decoder import Plan
from firmware_iface.audio import Samples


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
    pass


BoardCommand = Play | StopPlaying | HangUp
Output = Tell | SetTimer | Listen | BoardCommand
