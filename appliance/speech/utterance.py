"""What the recogniser tells. It imports no grammar code, which a daemon without grammars never needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from appliance.speech.grammars.marks import Mark
    from appliance.speech.grammars.rules import FileScripts


@dataclass(frozen=True, slots=True)
class SpeechBegan:
    """On a live line, somebody is speaking, and an Utterance will follow."""

    start: float
    plan: str = ""  # its name, which tells a late result from one of the plan that has since taken over


class Alternative(NamedTuple):
    text: str
    value: Any
    confidence: float

    def as_json(self) -> dict[str, Any]:
        return {"text": self.text, "value": self.value, "confidence": round(self.confidence, 3)}


class Paths(NamedTuple):
    """The best first, each with how far it is behind that."""

    found: list[tuple[float, list[Mark]]]
    scripts: Mapping[str, FileScripts]
    threshold: float
    shares_confidence: bool
    stray: float


@dataclass(frozen=True, slots=True)
class Utterance:
    text: str  # the best sentence, even where it is rejected; empty where there is none
    value: Any  # a text, but for what scripts give
    confidence: float
    rejected: bool
    start: float  # of the speech, in seconds of the stream
    end: float
    plan: str = ""
    alternatives: tuple[Alternative, ...] = ()  # the next best, each with another value
    kind: str = ""  # the built-in grammar whose value it has
    fault: str = ""  # why a script failed
    unread: Paths | None = None  # what is not for the frame thread: see `recognition.interpreted`
