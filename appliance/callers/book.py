"""What the config says of a number."""

from __future__ import annotations

from dataclasses import dataclass

from appliance.callers.numbers import NumberSet, read_number
from firmware_iface.events import Standing


@dataclass(frozen=True)
class CallerBook:
    """For the lines of one country."""

    known: NumberSet
    blocked: NumberSet
    country: str

    def standing(self, written: str) -> Standing | None:
        """Blocking wins a tie, so that one contact of an imported address book can be blocked."""
        if not (number := read_number(written, self.country)):
            return None
        known, blocked = self.known.closeness(number), self.blocked.closeness(number)
        return Standing.KNOWN if known > blocked else Standing.BLOCKED if blocked else None
