"""Decides when a modem picks up, where that depends on who is calling."""

from firmware_iface.events import CallerId, CallStart, Inquiry, Standing
from firmware_iface.modem.ringing import Ringing
from firmware_iface.settings import LineSettings

_SETTLING_SECONDS = 0.8  # after a ring or a field, in which a caller ID may yet come and be looked up


class Screening:
    def __init__(self) -> None:
        self.standing: Standing | None = None
        self._inquiry = 0

    @property
    def rings_through(self) -> bool:
        return self.standing in (Standing.KNOWN, Standing.REMEMBERED)

    def ask(self, caller: CallerId) -> Inquiry:
        self.forget()
        return Inquiry(self._inquiry, CallStart("ring", caller=caller))

    def tell(self, inquiry: int, standing: Standing | None) -> None:
        if inquiry == self._inquiry:
            self.standing = standing

    def forget(self) -> None:
        self.standing, self._inquiry = None, self._inquiry + 1

    def should_pick_up(self, line: LineSettings, ringing: Ringing, now: float) -> bool:
        """Only for a line that is ringing: a caller ID alone may be call waiting's, in somebody's call."""
        if not line.screens:
            return 0 < line.answer <= ringing.count
        if self.standing:
            return self.standing is Standing.BLOCKED
        has_had_its_chance = ringing.caller is not None or ringing.count > 1  # most come after the first ring
        return 0 < line.answer <= ringing.count and has_had_its_chance and ringing.quiet_for(now) > _SETTLING_SECONDS
