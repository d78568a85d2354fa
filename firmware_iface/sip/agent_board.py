"""The boards that have a SIP agent, and so get each leg's RTP on a port of its own. `siprec:` needs no more."""

from __future__ import annotations

import ipaddress
import select
import socket
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import ClassVar

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.events import CallEnd, Stream, Unheard
from firmware_iface.helper_link import send_over, start_helper
from firmware_iface.prompt import PACKET_SAMPLES, PacedPrompt
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.media_port import HELD_SECONDS, PACKETS_PER_POLL, SILENT_SECONDS, MediaPort
from firmware_iface.sip.notices import LegChanged, LegOpened, Notice
from firmware_iface.sip.orders import Configure, Order, Release
from firmware_iface.sip.signalled_board import HeardLeg, SignalledBoard

AGENT_KEYS = ("peers", "max_calls", "transport", "cert_file", "key_file", "public_address", "media_ports")

_KEEP_ALIVE_SECONDS = 1.0
_OBSTACLE_SECONDS, _ORPHAN_SECONDS, _MUTE_SECONDS = 3.0, 5.0, 15.0  # without audio
_MUTE = "no audio comes; let UDP through to media_ports, and behind NAT set public_address"
_SILENCE = np.zeros(PACKET_SAMPLES, np.int16)
# A run of packets opens the way back through NAT, and makes a peer that waits for ours begin to send.
_GREETING = np.zeros(RATE // 5, np.int16)


@dataclass(slots=True, eq=False)
class PortedLeg:
    leg: HeardLeg
    port: MediaPort
    agreed_at: float
    greeting: PacedPrompt = field(default_factory=lambda: PacedPrompt(_GREETING))
    is_told: bool = False
    """That it is unheard."""
    is_orphan: bool = False
    """Its agent has died, so nobody will tell of its end."""


class AgentBoard(SignalledBoard):
    _RECORDS: ClassVar[bool]

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._readable = select.epoll()
        self._by_descriptor: dict[int, PortedLeg] = {}
        self._by_stream: dict[Stream, PortedLeg] = {}
        self._greeting: set[PortedLeg] = set()
        self._rounds: list[PortedLeg] = []
        """Those that have yet to be looked after in this second."""
        self._next_rounds = 0.0
        self._orders: deque[Order] = deque()
        self._is_local = ipaddress.ip_address(source.address).is_loopback

    def _connect(self) -> socket.socket:
        import_module("pylibsrtp")  # here, or the first encrypted call would load it on the frame thread
        return start_helper("firmware_iface.sip.agent")

    def _configure(self, link: socket.socket) -> None:
        send_over(link, Configure(self.source, records=self._RECORDS))

    def _order(self, order: Order) -> None:
        if self._device:
            self._orders.append(order)

    def _release(self) -> None:
        if self._device:
            self._send_orders(self._device)
        super()._release()
        self._readable.close()

    def _serve(self, device: socket.socket, now: float) -> None:
        super()._serve(device, now)
        if self._orders:
            self._send_orders(device)

    def _send_orders(self, device: socket.socket) -> None:
        with suppress(BlockingIOError, ConnectionError):  # An agent that has gone is found out by reading.
            while self._orders:
                send_over(device, self._orders[0])
                self._orders.popleft()

    def _lost(self) -> None:
        """Audio needs no agent, so a message that kills one ends no call. They end if the next cannot start either."""
        if not self._is_ready:
            super()._lost()
        self._is_ready = False
        self._orders.clear()
        for ported in self._by_stream.values():
            ported.is_orphan = True

    def _receive(self, device: socket.socket, now: float) -> None:
        for _ in range(PACKETS_PER_POLL):
            if not (ready := self._readable.poll(0)):
                break
            for descriptor, _ in ready:
                ported = self._by_descriptor[descriptor]
                if packet := ported.port.receive():
                    ported.leg.receiver.add(packet, now)
                    self._unread.add(ported.leg)
        for ported in tuple(self._greeting):
            if ported.greeting.finished(now) or ported.leg.stream in self._prompts:
                self._greeting.remove(ported)
            else:
                for samples in ported.greeting.due(now):
                    ported.port.send(samples, now)
        self._do_rounds(now)
        super()._receive(device, now)

    def _do_rounds(self, now: float) -> None:
        """A few legs in each period."""
        if not self._rounds and now >= self._next_rounds:
            self._rounds, self._next_rounds = list(self._by_stream.values()), now + _KEEP_ALIVE_SECONDS
        for _ in range(min(len(self._rounds), 4)):
            if (ported := self._rounds.pop()).leg.stream in self._by_stream:
                self._look_after(ported, now)

    def _look_after(self, ported: PortedLeg, now: float) -> None:
        leg, port = ported.leg, ported.port
        quiet = now - max(leg.receiver.heard_at, ported.agreed_at)
        patience = HELD_SECONDS if port.media.is_held or leg.start.overheard else SILENT_SECONDS
        if quiet > (_ORPHAN_SECONDS if ported.is_orphan else patience):
            self._order(Release(leg.number))
            self._close_leg(leg, CallEnd("timeout"), now)
            return
        if not (ported.is_told or port.media.is_held):
            if port.obstacle and quiet > _OBSTACLE_SECONDS:
                ported.is_told = True
                self._tell_unheard(leg.start, port.obstacle)
            elif leg.receiver.heard_at < 0 and quiet > _MUTE_SECONDS:  # It may be only that, so it is no fault.
                ported.is_told = True
                self._tell_line(Unheard(leg.start, _MUTE))
        if leg.stream not in self._prompts and ported not in self._greeting:
            port.send(_SILENCE, now)

    def _take_notice(self, notice: Notice, passed: socket.socket | None, now: float) -> None:
        super()._take_notice(notice, passed, now)
        if isinstance(notice, LegChanged) and (leg := self._legs.get(notice.leg)):
            ported = self._by_stream[leg.stream]
            ported.port.change(notice.media)
            ported.agreed_at, ported.greeting = now, PacedPrompt(_GREETING)
            self._greeting.add(ported)

    def _open_leg(self, opened: LegOpened, passed: socket.socket | None, now: float) -> None:
        if passed:
            super()._open_leg(opened, passed, now)
        if not (passed and (leg := self._legs.get(opened.leg))):
            self._order(Release(opened.leg))
            if passed:
                passed.close()
            return
        ported = PortedLeg(leg, MediaPort(passed, opened.peer, opened.media, self._trusts), now)
        self._by_descriptor[passed.fileno()] = self._by_stream[leg.stream] = ported
        self._readable.register(passed, select.EPOLLIN)
        self._greeting.add(ported)

    def _trusts(self, host: str) -> bool:
        return self._is_named(host) or (self._is_local and not (self._networks or self.source.registrar))

    def _close_leg(self, leg: HeardLeg, end: CallEnd, now: float) -> None:
        self._stop_hearing(leg, end, now).socket.close()

    def _stop_hearing(self, leg: HeardLeg, end: CallEnd, now: float) -> MediaPort:
        ported = self._by_stream.pop(leg.stream)
        for _ in range(PACKETS_PER_POLL):  # The last audio may have come with the BYE.
            if not (packet := ported.port.receive()):
                break
            leg.receiver.add(packet, now)
        self._greeting.discard(ported)
        self._readable.unregister(ported.port.socket)
        del self._by_descriptor[ported.port.socket.fileno()]
        super()._close_leg(leg, end, now)
        return ported.port

    def _end_all(self, cause: str) -> None:
        for number in self._legs:
            self._order(Release(number))
        super()._end_all(cause)

    def _send(self, stream: Stream, packet: Samples) -> None:
        self._by_stream[stream].port.send(packet, self._polled)


class RecorderBoard(AgentBoard):
    BEHAVIOUR = Behaviour("127.0.0.1:5060", Address.NETWORK, Calls.SIGNALLED, Ability.NOTHING, AGENT_KEYS, bursts=True)
    _RECORDS = True
