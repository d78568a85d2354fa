"""`sip:` sources: a telephone on a router, PBX, provider or gateway. It rings, and answers, declines or transfers."""

from __future__ import annotations

import socket
from dataclasses import dataclass, replace
from itertools import count

from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.events import BOX_HUNG_UP, CallEnd, CallStart, Inquiry, Ring, Standing, Stream
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.agent_board import AGENT_KEYS, AgentBoard
from firmware_iface.sip.notices import Notice, Offered, Trouble, Withdrawn
from firmware_iface.sip.orders import DECLINE, RINGING, UNAVAILABLE, PickUp, Refer, Release, Respond

RING_SECONDS = 5.0  # SIP has no rings, so they are counted as a bell would give them
_LONGEST_RINGING_SECONDS = 180.0
_INQUIRY_SECONDS = 2.0  # after which a caller is taken to be unknown


@dataclass(slots=True)
class _Offer:
    start: CallStart
    next_ring: float
    rings: int = 0
    inquiry: int | None = None
    """While the caller's standing is awaited."""
    standing: Standing | None = None


class ExtensionBoard(AgentBoard):
    BEHAVIOUR = Behaviour(
        "0.0.0.0:5060",
        Address.NETWORK,
        Calls.SIGNALLED,
        Ability.PLAY | Ability.ANSWER | Ability.HANG_UP,
        keys=(*AGENT_KEYS, "registrar", "username", "password", "auth_username", "proxy", "ca_file"),
        bursts=True,
    )
    _OVERHEARS = False

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._offers: dict[int, _Offer] = {}
        self._inquiries = count()
        self._has_verdict = not source.registrar

    @property
    def is_starting(self) -> bool:
        return not (self._faults or (self._is_ready and self._has_verdict))

    def answer(self, line: str) -> None:
        if self._offers:
            self._pick_up(next(iter(self._offers)))

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:
        for offer in self._offers.values():
            if offer.inquiry == inquiry:
                offer.inquiry, offer.standing, offer.next_ring = None, standing, 0.0

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if not (ported := self._by_stream.get(stream)):
            return
        if extension := ((end and end.result) or {}).get("TRANSFER"):
            self._order(Refer(ported.leg.number, extension))
        else:
            self._order(Release(ported.leg.number))
            self._close_leg(ported.leg, CallEnd(end.cause if end else BOX_HUNG_UP), self._polled)

    def _take_notice(self, notice: Notice, passed: socket.socket | None, now: float) -> None:
        match notice:
            case Offered(call, parties):
                offer = self._offers[call] = _Offer(self._start_of(parties), now)
                if any(line.screens for line in self.lines.values()):
                    offer.inquiry, offer.next_ring = next(self._inquiries), now + _INQUIRY_SECONDS
                    self._tell_line(
                        Inquiry(offer.inquiry, replace(offer.start, call=None))
                    )  # The ring will tell of it.
            case Withdrawn(call):
                self._offers.pop(call, None)
            case _:
                self._has_verdict |= isinstance(notice, Trouble) and notice.kind == "registration"
                super()._take_notice(notice, passed, now)

    def _receive(self, device: socket.socket, now: float) -> None:
        super()._receive(device, now)
        for call, offer in tuple(self._offers.items()):
            if now >= offer.next_ring:
                self._ring(call, offer, now)

    def _ring(self, call: int, offer: _Offer, now: float) -> None:
        offer.rings, offer.next_ring, offer.inquiry = offer.rings + 1, now + RING_SECONDS, None
        self._tell_line(Ring(offer.rings, offer.start))
        if offer.standing is Standing.BLOCKED or offer.rings * RING_SECONDS > _LONGEST_RINGING_SECONDS:
            del self._offers[call]
            self._order(Respond(call, DECLINE if offer.standing is Standing.BLOCKED else UNAVAILABLE))
            return
        if offer.rings == 1:
            self._order(Respond(call, RINGING))
        if not offer.standing and any(0 < line.answer <= offer.rings for line in self.lines.values()):
            self._pick_up(call)

    def _pick_up(self, call: int) -> None:
        del self._offers[call]
        self._order(PickUp(call))

    def _end_all(self, cause: str) -> None:
        while self._offers:
            self._order(Respond(self._offers.popitem()[0], UNAVAILABLE))
        super()._end_all(cause)
