"""Pairs the SIP that passes with its RTP, without I/O. It gives notices, as a SIP agent does."""

from __future__ import annotations

import ipaddress
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise

from firmware_iface.addresses import in_uri
from firmware_iface.capture.claims import Claims
from firmware_iface.capture.dialogs import CALLEE, CALLER, SeenCall, is_refusal
from firmware_iface.capture.layers import Endpoint, Unwrapper
from firmware_iface.capture.tcp import TcpMessages
from firmware_iface.forgetting import trim
from firmware_iface.network.rtp import Packet, has_srtp_tag, parse_packet, source_in
from firmware_iface.sip.message import SipMessage, read_message
from firmware_iface.sip.notices import (
    CODECS,
    ENCRYPTED,
    KEY_EVENTS,
    NOISE,
    CannotHear,
    LegAnswered,
    LegChanged,
    LegClosed,
    LegOpened,
    Media,
    Notice,
    Parties,
    Pressed,
    Tapped,
    unknown_codec,
)

MOST_CALLS = 4000
_MOST_FLOWS = 4 * MOST_CALLS
_SIDES = ("caller", "callee")
_PACKETS_TO_JUDGE = 3
_BATCH_PACKETS, _BATCH_BYTES = 256, 1 << 16
_AUDIO_STEPS = (80, 160, 240, 320, 480, 640, 960, 1920, 2880)  # of timestamps; video's are others
# All in seconds.
_UNBROKEN = 1.0  # a flow with shorter pauses stays with its call
_STRAGGLING = 5.0  # after a BYE, in which the call's last packets make no new call
_INFERRED_END, _SILENT_END = 30.0, 600.0  # without packets, before a call's legs are closed
_UNANSWERED, _LONGEST_HOLD = 300.0, 4 * 3600.0  # before a call is forgotten
_LEAST_TALK = 2.0  # of a call that should have had audio

_UNSEEN = "none of its audio passed here; mirror the phones' ports too, or make the PBX relay the audio"
_UNSIGNALLED = "its SIP was not seen, as by TLS or in a call that began earlier, so its codec is unknown"


_FlowKey = tuple[Endpoint, Endpoint, bytes]


@dataclass(slots=True)
class _Flow:
    """One sender's RTP to one port."""

    sender: Endpoint
    receiver: Endpoint
    source: bytes
    held: list[bytes] = field(default_factory=list)
    """The last few packets that went to no leg."""
    epoch: int = -1
    call: SeenCall | None = None
    leg: int | None = None
    is_judged: bool = False
    side: int = CALLER
    at: float = 0.0
    last: bytes = b""
    copied: SeenCall | None = None

    @property
    def packets(self) -> list[Packet]:
        return [packet for data in self.held if (packet := parse_packet(data))]


class Pairing:
    """Give it every frame, `sweep` it every second or so, and `take` the notices."""

    def __init__(self) -> None:
        self.unwrapper = Unwrapper()
        self._tcp = TcpMessages()
        self._watched: list[ipaddress.IPv4Network | ipaddress.IPv6Network] = []
        self._calls: dict[object, SeenCall] = {}
        """By Call-ID or, where that is unknown, by the two endpoints."""
        self._claims = Claims()
        self._flows: dict[_FlowKey, _Flow] = {}
        self._signalled: dict[bytes, _Flow] = {}
        """The latest flow of a known call, by its source's number."""
        self._epoch = 0
        """Moves on whenever a flow might belong elsewhere."""
        self._numbers = count()
        self._notices: list[Notice] = []
        self._packets: list[tuple[int, bytes]] = []
        self._batch_bytes = 0

    def watch(self, peers: Sequence[str]) -> None:
        """Only calls to or from these networks; all, if there are none."""
        self._watched = [ipaddress.ip_network(peer) for peer in peers]
        self._epoch += 1

    def feed(self, link_type: int, frame: bytes, now: float) -> None:
        if not (datagram := self.unwrapper.unwrap(link_type, frame, now)):
            return
        sender, receiver, data, sequence = datagram
        if sequence is not None:
            for each in self._tcp.feed(datagram):
                self._take_sip(each, self._is_watched(sender, receiver), now)
        elif source := source_in(data):
            self._take_rtp((sender, receiver, source), data, now)
        elif message := read_message(data):
            self._take_sip(message, self._is_watched(sender, receiver), now)

    def take(self) -> list[Notice]:
        self._flush()
        notices, self._notices = self._notices, []
        return notices

    def sweep(self, now: float) -> None:
        for key, call in list(self._calls.items()):
            quiet = now - call.active_at
            if call.ended_at is not None:
                is_over = now - call.ended_at > _STRAGGLING
            elif call.is_inferred:
                is_over = quiet > _INFERRED_END
            else:
                is_over = quiet > (_LONGEST_HOLD if call.is_answered else _UNANSWERED)
            if is_over:
                self._forget(key)
            elif quiet > _SILENT_END:
                self._close_legs(call, "no more packets", inferred=True)

    def finish(self) -> None:
        for key in list(self._calls):
            self._forget(key)

    def _take_sip(self, message: SipMessage, is_watched: bool, now: float) -> None:
        call = self._calls.get(call_id := message.header("call-id"))
        is_first = message.method == "INVITE" and not (message.status or message.party("to").tag)
        if is_first and is_watched and not (call and call.ended_at is None):
            if call:
                self._forget(call_id)
            call = self._add(call_id, SeenCall(message.parties, message.party("from").tag, now, now))
        if not call or call.ended_at is not None:
            return
        self._epoch, call.active_at = self._epoch + 1, now
        if message.method == "BYE" and not message.status:
            call.ended_at = now
            self._end(call, f"{_SIDES[call.side_of(message)]} hung up", inferred=False)
        elif message.method == "INFO" and not message.status:
            self._press(call, call.side_of(message), message)
        else:
            self._describe(call, message)
            if not call.is_answered:
                self._follow_ringing(call, message, now)

    def _follow_ringing(self, call: SeenCall, message: SipMessage, now: float) -> None:
        if call.is_answered_by(message):
            call.is_answered, call.has_early_media, call.began = True, False, now
            for leg in call.legs:
                if leg is not None:
                    self._tell(LegAnswered(leg))
        elif is_refusal(message):  # It is not forgotten, as another INVITE may follow.
            call.has_early_media, call.heard_from = False, None
            self._close_legs(call, "unanswered", inferred=False)

    def _press(self, call: SeenCall, side: int, info: SipMessage) -> None:
        is_repeat, call.last_info[side] = call.last_info[side] == info.header("cseq"), info.header("cseq")
        if (key := info.key) and (leg := call.legs[side]) is not None and not is_repeat:
            self._tell(Pressed(leg, key))

    def _describe(self, call: SeenCall, message: SipMessage) -> None:
        before = [call.names_from(side) for side in (CALLER, CALLEE)]
        self._claims.withdraw(call)
        call.take_description(message)
        self._claims.add(call)
        for side, leg in enumerate(call.legs):
            if leg is not None and call.names_from(side) != before[side]:
                self._tell(LegChanged(leg, Media(call.names_from(side))))

    def _take_rtp(self, key: _FlowKey, data: bytes, now: float) -> None:
        """This runs for every packet of every call."""
        if not (flow := self._flows.get(key)):
            flow = self._flows[key] = _Flow(*key)
            trim(self._flows, _MOST_FLOWS)
        due: Sequence[bytes] = (data,)
        if flow.epoch != self._epoch or not flow.is_judged:
            if data not in flow.held:
                flow.held = [*flow.held[1 - 2 * _PACKETS_TO_JUDGE :], data]
            self._route(flow, now)
            if flow.is_judged:
                due, flow.held = flow.held, []
        if flow.call:
            flow.call.active_at = flow.call.talked_at[flow.side] = flow.at = now
            flow.last = data
        if flow.leg is not None:
            for each in due:
                self._packets.append((flow.leg, each))
                self._batch_bytes += len(each)
            if self._batch_bytes > _BATCH_BYTES or len(self._packets) >= _BATCH_PACKETS:
                self._flush()

    def _route(self, flow: _Flow, now: float) -> None:
        """A flow that cannot be judged yet keeps its packets."""
        present = flow.call if now - flow.at < _UNBROKEN else None
        call, side = self._claims.owner(flow.sender, flow.receiver, present, now)
        flow.call, flow.side, flow.leg, flow.is_judged = call, side or CALLER, None, True
        is_unwanted = call and (side is None or call.ended_at is not None)
        if self._is_watched(flow.sender, flow.receiver) and not is_unwanted:
            if call:
                self._route_signalled(flow, call, now)
            elif not self._is_relayed(flow):
                self._route_unsignalled(flow, now)
        flow.epoch = self._epoch

    def _route_signalled(self, flow: _Flow, call: SeenCall, now: float) -> None:
        """Many phones send while it rings, to nobody. Only what comes back makes that part of the call."""
        is_due = call.is_answered or (call.has_early_media and flow.side == CALLEE)
        if is_due and call.legs[flow.side] is None:
            flow.is_judged = self._judge(flow, call, flow.side, now)
        flow.leg = call.legs[flow.side]
        call.is_told |= call.is_answered and flow.leg is not None
        self._signalled[flow.source] = flow
        trim(self._signalled, _MOST_FLOWS)

    def _is_relayed(self, flow: _Flow) -> bool:
        """Whether it is the far half of a known call, whose packets a media proxy passes on."""
        known = self._signalled.get(flow.source)
        if known and known is not flow and known.last in flow.held:
            flow.copied = known.call
        return bool(flow.copied and flow.copied.ended_at is None)

    def _route_unsignalled(self, flow: _Flow, now: float) -> None:
        side = CALLER if flow.sender < flow.receiver else CALLEE
        call = self._calls.get(key := (min(flow.sender, flow.receiver), max(flow.sender, flow.receiver)))
        if not (call and call.legs[side] is not None):
            if not _looks_like_audio(flow.packets):
                flow.is_judged = False
                return
            name = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{key} {now}"))
            call = call or self._add(key, SeenCall(Parties(name), "", now, now, is_inferred=True))
            flow.is_judged = self._judge(flow, call, side, now)
        flow.call, flow.leg = call, call.legs[side]
        call.is_told |= flow.leg is not None

    def _judge(self, flow: _Flow, call: SeenCall, side: int, now: float) -> bool:
        """Opens the call's legs, or tells why it is unheard. False if it takes more packets to know."""
        names = call.names_from(side)
        sounds = [packet for packet in flow.packets if names.get(packet.payload_type) not in (KEY_EVENTS, NOISE)]
        name = names.get(sounds[-1].payload_type) if sounds else CODECS[0]
        tagged = [has_srtp_tag(*pair) for pair in pairwise(sounds)]
        if call.is_encrypted or (call.is_inferred and name in CODECS and tagged and all(tagged)):
            obstacle = ENCRYPTED
        elif name in CODECS:
            self._open_legs(call, side, flow.sender, now)
            return True
        elif len(sounds) < _PACKETS_TO_JUDGE:
            return False
        elif name or not call.is_inferred:
            obstacle = unknown_codec(name or f"payload type {sounds[-1].payload_type}")
        else:
            obstacle = _UNSIGNALLED
        if not call.has_early_media:  # The answer may yet agree on something else.
            self._tell_unheard(call, obstacle)
        return True

    def _open_legs(self, call: SeenCall, talking: int, sender: Endpoint, now: float) -> None:
        """Where nothing says who called, a side goes by its address."""
        if call.heard_from is None:
            call.heard_from = now
        for side in [talking] if call.is_inferred else [CALLER, CALLEE]:
            leg = call.legs[side] = next(self._numbers)
            opened = LegOpened(
                leg,
                call.parties,
                _written(sender) if call.is_inferred else _SIDES[side],
                Media(call.names_from(side)),
                inferred=call.is_inferred,
                seconds_ago=now - call.heard_from,
                early=call.has_early_media,
            )
            self._tell(opened)
        self._epoch += 1

    def _tell_unheard(self, call: SeenCall, cause: str) -> None:
        if not call.is_told:
            call.is_told = True
            self._tell(CannotHear(call.parties, cause))

    def _add(self, key: object, call: SeenCall) -> SeenCall:
        if len(self._calls) >= MOST_CALLS:
            idle = (each for each, other in self._calls.items() if other.legs == [None, None])
            self._forget(next(idle, next(iter(self._calls))))
        self._calls[key] = call
        return call

    def _forget(self, key: object) -> None:
        call = self._calls.pop(key)
        call.ended_at = call.active_at
        self._end(call, "no more packets", inferred=True)
        self._claims.withdraw(call)
        self._epoch += 1

    def _end(self, call: SeenCall, cause: str, *, inferred: bool) -> None:
        if call.is_answered and call.active_at - call.began > _LEAST_TALK:
            self._tell_unheard(call, ENCRYPTED if call.is_encrypted else _UNSEEN)
        call.is_told = True
        self._close_legs(call, cause, inferred=inferred)

    def _close_legs(self, call: SeenCall, cause: str, *, inferred: bool) -> None:
        for side, leg in enumerate(call.legs):
            if leg is not None:
                call.legs[side], self._epoch = None, self._epoch + 1
                self._tell(LegClosed(leg, cause, inferred))

    def _is_watched(self, *ends: Endpoint) -> bool:
        return not self._watched or any(ipaddress.ip_address(end[0]) in each for end in ends for each in self._watched)

    def _tell(self, notice: Notice) -> None:
        self._flush()
        self._notices.append(notice)

    def _flush(self) -> None:
        if self._packets:
            self._notices.append(Tapped(self._packets))
            self._packets, self._batch_bytes = [], 0


def _looks_like_audio(packets: list[Packet]) -> bool:
    """A quarter of all random bytes look like RTP, but not several packets in step."""
    last = packets[-_PACKETS_TO_JUDGE:]
    if len(last) < _PACKETS_TO_JUDGE or len({packet.payload_type for packet in last}) > 1:
        return False
    in_step = all((b.sequence - a.sequence) & 0xFFFF == 1 for a, b in pairwise(last))
    return in_step and (last[0].payload_type < 19 or last[-1].timestamp - last[-2].timestamp in _AUDIO_STEPS)


def _written(endpoint: Endpoint) -> str:
    return f"{in_uri(str(ipaddress.ip_address(endpoint[0])))}:{endpoint[1]}"
