"""`sip:` sources: a telephone on a router, PBX, provider or gateway. It rings, and answers, declines or transfers."""

from __future__ import annotations

import socket
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np

from firmware_iface.audio import RATE, Samples, to_samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.countries import country_of
from firmware_iface.events import BOX_HUNG_UP, CallEnd, CallStart, Inquiry, Ring, Standing, Stream
from firmware_iface.national_tones import USUAL_TONES
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.agent_board import AGENT_KEYS, AgentBoard
from firmware_iface.sip.media_port import MediaPort
from firmware_iface.sip.notices import Dialling, Joined, LegChanged, LegClosed, Notice, Offered, Trouble, Withdrawn
from firmware_iface.sip.orders import DECLINE, RINGING, TRANSFER_SECONDS, UNAVAILABLE, PickUp, Refer, Release, Respond
from firmware_iface.sip.relay import Relay

RING_SECONDS = 5.0  # SIP has no rings, so they are counted as a bell would give them
_LONGEST_RINGING_SECONDS = 180.0
_RINGBACK_AMPLITUDE = 4000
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
    _RECORDS = False

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._offers: dict[int, _Offer] = {}
        self._inquiries = count()
        self._relay = Relay()
        self._has_verdict = not source.registrar

    @property
    def is_starting(self) -> bool:
        return not (self._faults or (self._is_ready and self._has_verdict))

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:
        for offer in self._offers.values():
            if offer.inquiry == inquiry:
                offer.inquiry, offer.standing, offer.next_ring = None, standing, 0.0

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if not (ported := self._by_stream.get(stream)):
            return
        if (extension := ((end and end.result) or {}).get("TRANSFER")) and not ported.is_orphan:
            self._order(Refer(ported.leg.number, extension))
        else:
            self._order(Release(ported.leg.number))
            self._close_leg(ported.leg, CallEnd(end.cause if end else BOX_HUNG_UP), self._polled)

    def _take_notice(self, notice: Notice, passed: socket.socket | None, now: float) -> None:
        match notice:
            case Offered(call, is_recording=True):
                answers = any(line.answer for line in self.lines.values())
                self._order(PickUp(call) if answers else Respond(call, UNAVAILABLE))
            case Offered(call, parties):
                offer = self._offers[call] = _Offer(self._start_of(parties), now)
                if any(line.screens for line in self.lines.values()):
                    offer.inquiry, offer.next_ring = next(self._inquiries), now + _INQUIRY_SECONDS
                    untold = replace(offer.start, call=None)  # Its first ring tells of it.
                    self._tell_line(Inquiry(offer.inquiry, untold))
            case Withdrawn(call):
                self._offers.pop(call, None)
            case Dialling(number) if leg := self._legs.get(number):
                self.play(leg.stream, _ringback(self.lines[leg.stream.line].country))
            case Joined():
                self._join(notice, passed, now)
            case LegChanged(number, media) if number in self._relay:
                self._relay.change(number, media, now)
            case LegClosed(number) if number in self._relay:
                self._relay.part(number)
            case _:
                self._has_verdict |= isinstance(notice, Trouble) and notice.kind == "registration"
                super()._take_notice(notice, passed, now)

    def _join(self, joined: Joined, passed: socket.socket | None, now: float) -> None:
        if passed and (leg := self._legs.get(joined.leg)):
            callers = self._stop_hearing(leg, CallEnd("transferred"), now)
            theirs = MediaPort(passed, joined.peer, joined.media, self._trusts)
            self._relay.join({joined.leg: callers, joined.other: theirs}, now)
            return
        self._order(Release(joined.leg))
        if passed:
            passed.close()

    def _drop_relayed(self, legs: list[int]) -> None:
        for leg in legs:
            self._order(Release(leg))
            self._relay.part(leg)

    def _lost(self) -> None:
        self._offers.clear()
        super()._lost()

    def _release(self) -> None:
        super()._release()
        self._relay.close()

    def _receive(self, device: socket.socket, now: float) -> None:
        self._drop_relayed(self._relay.pass_on(now))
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
            del self._offers[call]
            self._order(PickUp(call))

    def _end_all(self, cause: str) -> None:
        while self._offers:
            self._order(Respond(self._offers.popitem()[0], UNAVAILABLE))
        self._drop_relayed(self._relay.legs)
        super()._end_all(cause)


@cache
def _ringback(country: str) -> Samples:
    """The country's, for as long as a phone is left to ring."""
    tone = next(each for each in (*country_of(country).tones, *USUAL_TONES) if each.name == "ringback")
    steps = tone.milliseconds or (1000, 4000)
    is_on = np.repeat(np.arange(len(steps)) % 2 == 0, np.array(steps) * RATE // 1000)
    waves = np.sin(2 * np.pi / RATE * np.outer(tone.hertz, np.arange(len(is_on))), dtype=np.float32)
    return np.resize(to_samples(_RINGBACK_AMPLITUDE * waves.mean(axis=0) * is_on), round(TRANSFER_SECONDS * RATE))
