"""An event, as JSON for programs and as a line for people."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

BOX = "_box"  # stands as the line of an event about the whole box


@dataclass(frozen=True)
class Event:
    id: str
    type: str
    line: str
    fields: Mapping[str, Any]
    time: float  # seconds since 1970
    time_uncertain: bool = False  # nothing had set the clock
    uptime: float | None = None  # seconds since boot, kept while `time` may need putting right
    seq: int | None = None  # its place in the outbox; None if it is not stored

    def to_json(self) -> str:
        """One line of ASCII, so that no phrase or name can act on a terminal or break the framing."""
        time = datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        head: dict[str, Any] = {"id": self.id, "type": self.type, "time": time, "line": self.line}
        if self.seq is not None:
            head["seq"] = self.seq
        if self.time_uncertain:
            head["time_uncertain"] = True
        return json.dumps({**head, **self.fields, **head})

    def describe(self, summary: str = "") -> str:
        """One line for people, in local time."""
        return printable(f"{datetime.fromtimestamp(self.time):%H:%M:%S}  {self.line}  {summary or self.summary()}")

    def summary(self) -> str:
        match self.type, self.fields:
            case "phrase", {"test": True}:
                return "test event"
            case "alert", {"test": True}:
                return "test alert"
            case "phrase", {"phrase": phrase, "confidence": confidence, "start": start, "end": end}:
                return f'"{phrase}"  confidence {confidence:.2f}, {start:.2f} to {end:.2f} s'
            case "utterance", {"text": text, "confidence": confidence, "rejected": rejected}:
                return f'{"rejected" if rejected else "heard"} "{text}"  confidence {confidence:.2f}'
            case "call_start", {"cause": cause}:
                caller = f" from {self.fields['caller']}" if self.fields.get("caller") else ""
                return f"a call{caller} begins: {cause}"
            case "call_end", {"cause": cause, "duration": duration}:
                return f"the call ends after {duration:.0f} s: {cause}"
            case "fault", {"message": message, "active": active}:
                return f"{'fault' if active else 'fault over'}: {message}"
        details = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in self.fields.items())
        return " ".join([self.type, *details])


def words_heard(fields: Mapping[str, Any]) -> list[str]:
    """Of a hit or an alert. They differ from its phrases where those are patterns."""
    heard = fields.get("heard") or fields.get("phrases") or fields.get("phrase") or []
    return [heard] if isinstance(heard, str) else list(heard)


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal shows them and does not obey them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
