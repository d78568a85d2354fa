"""Finds the call that a flow of RTP belongs to, by the addresses and ports that the calls have named."""

from firmware_iface.capture.dialogs import SeenCall
from firmware_iface.capture.layers import Endpoint

_MOST_CLAIMS = 256  # to one endpoint
_TALKING_SECONDS = 0.1
_PERFECT = True, 2, True  # under way, with both ends named, and answered


class Claims:
    """Several calls may name the same ends.

    Ports are used again, a PBX names them in both halves of a call whose audio goes past it, and SIPp has one for all.
    """

    def __init__(self) -> None:
        self._calls: dict[Endpoint, list[SeenCall]] = {}

    def add(self, call: SeenCall) -> None:
        for endpoint in call.endpoints:
            self._calls[endpoint] = [*self._calls.get(endpoint, [])[1 - _MOST_CLAIMS :], call]

    def withdraw(self, call: SeenCall) -> None:
        for endpoint in call.endpoints:
            if others := [each for each in self._calls.pop(endpoint, ()) if each is not call]:
                self._calls[endpoint] = others

    def owner(
        self, sender: Endpoint, receiver: Endpoint, present: SeenCall | None, now: float
    ) -> tuple[SeenCall | None, int | None]:
        """The call, and the side that is talking. Behind NAT, only one of the two ends is as it was described."""

        def side_in(call: SeenCall) -> int | None:
            if receiver not in call.endpoints:
                return call.endpoints[sender]
            return None if (listener := call.endpoints[receiver]) is None else 1 - listener

        def fit(call: SeenCall) -> tuple[bool, int, bool]:
            return call.ended_at is None, (receiver in call.endpoints) + (sender in call.endpoints), call.is_answered

        def is_free(call: SeenCall) -> bool:
            return call is present or now - call.talked_at[side_in(call) or 0] > _TALKING_SECONDS

        if present and fit(present) == _PERFECT:
            return present, side_in(present)
        if not (claims := [*self._calls.get(receiver, ()), *self._calls.get(sender, ())]):
            return None, None
        best = max(claims, key=lambda call: (fit(call), is_free(call), call.began))
        for other in claims:  # If it is the other half, it is heard in this one.
            other.is_told |= other is not best and fit(other) == _PERFECT
        return best, side_in(best)
