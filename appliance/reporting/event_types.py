"""Every type of event, with its fields. They are the public interface: a test holds docs/events.md to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import fields as declared_fields
from typing import Any, ClassVar

EVENT_TYPES: dict[str, type[EventBody]] = {}


@dataclass(frozen=True)
class JsonFields:
    """Values are plain JSON. A field that has a default is left out of the event while it has that value."""

    def fields(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in declared_fields(self))
        return {field.name: value for field, value in values if value != field.default}


@dataclass(frozen=True)
class CallFacts(JsonFields):
    """What every event within a call carries, as far as it is known."""

    call: str | None = None
    side: str | None = None
    caller: str | None = None  # the number, or the name where there is no number
    caller_name: str | None = None
    standing: str | None = None  # known, remembered or blocked
    called: str | None = None
    pbx_id: str | None = None


NO_CALL = CallFacts()
CALL_FACTS = frozenset(fact.name for fact in declared_fields(CallFacts))


@dataclass(frozen=True)
class EventBody(JsonFields):
    """What an event says, besides its id, time, line and call. A subclass declares a type."""

    type: ClassVar[str]
    stored: ClassVar[bool]  # whether it goes through the outbox, and so has a `seq`

    def __init_subclass__(cls, name: str, stored: bool = True) -> None:
        cls.type, cls.stored = name, stored
        EVENT_TYPES[name] = cls


@dataclass(frozen=True)
class PhraseEvent(EventBody, name="phrase"):
    phrase: str
    confidence: float
    start: float
    end: float
    clip: str | None = None
    test: bool = False
    heard: str | None = None


@dataclass(frozen=True)
class AlertEvent(EventBody, name="alert"):
    list: str
    phrases: Sequence[str]
    start: float
    end: float
    test: bool = False
    heard: Sequence[str] = ()
    reasons: Sequence[str] = ()
    actions: Sequence[str] = ()


@dataclass(frozen=True)
class CallStartEvent(EventBody, name="call_start"):
    cause: str
    inferred: bool


@dataclass(frozen=True)
class CallEndEvent(EventBody, name="call_end"):
    cause: str
    inferred: bool
    duration: float


@dataclass(frozen=True)
class RingEvent(EventBody, name="ring"):
    count: int


@dataclass(frozen=True)
class CallerIdEvent(EventBody, name="caller_id"):
    number: str | None
    name: str | None
    withheld: str | None
    waiting: bool = False


@dataclass(frozen=True)
class DtmfEvent(EventBody, name="dtmf"):
    key: str


@dataclass(frozen=True)
class ToneEvent(EventBody, name="tone"):
    tone: str


@dataclass(frozen=True)
class UtteranceEvent(EventBody, name="utterance"):
    text: str
    value: Any
    confidence: float
    rejected: bool
    start: float
    end: float
    alternatives: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class DialogEvent(EventBody, name="dialog"):
    dialog: str
    outcome: str
    state: str
    answers: Mapping[str, Any]
    hung_up: bool
    transfer: str | None = None
    words: Mapping[str, str] | None = None


@dataclass(frozen=True)
class MessageEvent(EventBody, name="message"):
    file: str
    duration: float


@dataclass(frozen=True)
class GapEvent(EventBody, name="gap"):
    start: float
    end: float
    cause: str


@dataclass(frozen=True)
class UnheardEvent(EventBody, name="unheard"):
    cause: str


@dataclass(frozen=True)
class FaultEvent(EventBody, name="fault"):
    fault: str
    message: str
    active: bool


def script_fault(message: str) -> list[FaultEvent]:
    """It spoils one answer, and so is over as soon as it has begun."""
    return [FaultEvent("script", message, active) for active in (True, False)]


@dataclass(frozen=True)
class LastingFaultEvent(FaultEvent, name="lasting_fault"):
    """Follows a fault that has not cleared by itself, for those who do not want to hear of every hiccup."""


@dataclass(frozen=True)
class StatusEvent(EventBody, name="status", stored=False):
    state: str
    calls: int
    frames: int
    late_frames: int
    lost_frames: int
    level: float | None
    faults: Sequence[str] | None = None  # the reporter fills them in


@dataclass(frozen=True)
class ClockEvent(EventBody, name="clock"):
    step: float
    through_seq: int


@dataclass(frozen=True)
class ReplayEvent(EventBody, name="replay", stored=False):
    first: int
    last: int
    count: int
    refused: str | None = None
