"""Ends the calls that were under way when an earlier run was killed, or lost its power."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields

from appliance.reporting.event_types import CallEndEvent, CallFacts, CallStartEvent
from appliance.reporting.events import Event

EVENTS_SEARCHED = 10_000  # back from the newest, so that a long history does not slow the start


def missing_ends(stored: Sequence[Event]) -> Iterator[tuple[str, CallEndEvent, CallFacts]]:
    """With the line of each. A duration runs to the last event that was stored, so it may be too short."""
    starts: dict[str, Event] = {}
    for event in stored:
        if event.type in (CallStartEvent.type, CallEndEvent.type):
            key = repr((event.line, event.fields.get("call"), event.fields.get("side")))
            if event.type == CallStartEvent.type:
                starts[key] = event
            else:
                starts.pop(key, None)
    for start in starts.values():
        facts = {fact.name: start.fields[fact.name] for fact in fields(CallFacts) if fact.name in start.fields}
        duration = round(max(stored[-1].time - start.time, 0), 2)
        yield start.line, CallEndEvent("box failed", True, duration), CallFacts(**facts)
