"""Ends the calls that were under way when an earlier run was killed, or lost its power."""

from __future__ import annotations

from collections.abc import MutableMapping

from appliance.reporting.event_types import CALL_FACTS, CallEndEvent, CallFacts, CallStartEvent
from appliance.reporting.events import Event

MOST_SEARCHED = 10_000  # events, back from the newest
ENDED_THROUGH = "calls ended through"
_NOTED_EVERY = 100  # events, so that the note seldom costs a write


class OpenCalls:
    """Follows the stored events. `notes` outlast a restart, which then need not read those of calls that are over."""

    def __init__(self, notes: MutableMapping[str, int]) -> None:
        self._notes = notes
        self._starts: dict[tuple[object, ...], Event] = {}  # oldest first
        self._latest_time = 0.0

    def look_after(self, last: int) -> int:
        """The number of the event after which the last run's open calls began."""
        return max(min(self._notes.get(ENDED_THROUGH, 0), last), last - MOST_SEARCHED)

    def take(self, event: Event) -> None:
        if event.seq is None:
            return
        self._latest_time = event.time
        key = (event.line, event.fields.get("call"), event.fields.get("side"))
        if event.type in (CallStartEvent.type, CallEndEvent.type):
            self._starts.pop(key, None)
        if event.type == CallStartEvent.type:
            self._starts[key] = event
        ended_through = next(((start.seq or 1) - 1 for start in self._starts.values()), event.seq)
        self._notes[ENDED_THROUGH] = ended_through - ended_through % _NOTED_EVERY

    def missing_ends(self) -> list[tuple[str, CallEndEvent, CallFacts]]:
        """With the line of each. A duration runs to the last event that was stored, so it may be too short."""
        return [(start.line, self._end_of(start), _facts_of(start)) for start in self._starts.values()]

    def _end_of(self, start: Event) -> CallEndEvent:
        return CallEndEvent("box failed", True, round(max(self._latest_time - start.time, 0), 2))


def _facts_of(event: Event) -> CallFacts:
    return CallFacts(**{name: value for name, value in event.fields.items() if name in CALL_FACTS})
