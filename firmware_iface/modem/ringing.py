"""Follows what a modem reports while it is on hook: rings and caller ID, in any order."""

import re
from math import inf

from firmware_iface.events import CallerId, Ring
from firmware_iface.modem.spellings import Field, caller_in, fields_in

_GIVEN_UP_SECONDS = 8.0
_SAME_RING_SECONDS = 1.5
_FIELDS_SECONDS = 0.3  # No mark ends the fields, and any of them may be missing.
_MAX_FIELDS = 32
_RING = re.compile(rb"(\+C)?RING(?!ING|BACK)")
_LIKE_A_NUMBER = re.compile(rb"(\d[ ()./-]*){6}")


class Ringing:
    def __init__(self) -> None:
        self.country = "us"
        self.count = 0
        self.caller: CallerId | None = None
        self._events: list[Ring | CallerId] = []
        self._last_ring, self._last_form = -inf, ""
        self._fields: list[Field] = []
        self._last_field = -inf
        self._unknown_line, self._unknown_at = b"", -inf
        self._first_ring = inf

    @property
    def unknown_spelling(self) -> bytes:
        """A line of this call that seemed to hold a number, and was not understood."""
        return self._unknown_line if self._unknown_at > self._first_ring - _GIVEN_UP_SECONDS else b""

    def line(self, text: bytes, now: float) -> None:
        if _RING.match(text):
            self.ring("text", now)
        if fields := list(fields_in(text)):
            self._fields, self._last_field = [*self._fields, *fields][:_MAX_FIELDS], now
        elif _LIKE_A_NUMBER.search(text):
            self._unknown_line, self._unknown_at = text, now

    def ring(self, form: str, now: float) -> None:
        """Some modems report each ring in both forms, as text and as an event."""
        if form == self._last_form or now - self._last_ring > _SAME_RING_SECONDS:
            self.close_fields()
            self.count += 1
            self._events.append(Ring(self.count))
            self._first_ring, self._last_ring, self._last_form = min(self._first_ring, now), now, form

    def take(self, now: float) -> list[Ring | CallerId]:
        if self._fields and now - self._last_field > _FIELDS_SECONDS:
            self.close_fields()
        events, self._events = self._events, []
        return events

    def quiet_for(self, now: float) -> float:
        return now - max(self._last_ring, self._last_field)

    def given_up(self, now: float) -> bool:
        return bool(self.count or self.caller) and self.quiet_for(now) > _GIVEN_UP_SECONDS

    def reset(self) -> None:
        self.count, self.caller, self._events, self._fields = 0, None, [], []
        self._unknown_line, self._first_ring = b"", inf

    def close_fields(self) -> None:
        caller, self._fields = caller_in(self._fields, self.country), []
        if caller and caller != self.caller:  # Some modems repeat it at each ring.
            self.caller = caller
            self._events.append(caller)
