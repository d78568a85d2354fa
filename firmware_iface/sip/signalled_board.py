"""What the boards share whose calls a helper process follows: they hear the legs that it tells them of."""

from __future__ import annotations

import select
import socket
import uuid
from abc import abstractmethod
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from firmware_iface.audio import RATE
from firmware_iface.background import on_own_thread
from firmware_iface.errors import SourceError
from firmware_iface.events import FAR_END_HUNG_UP, Answered, CallEnd, CallerId, CallStart, Event, Stream, Unheard
from firmware_iface.helper_link import receive_from
from firmware_iface.network.paced_board import PacedBoard
from firmware_iface.network.parties import PLAIN_ID, caller_of, plain_text
from firmware_iface.settings import SourceSettings
from firmware_iface.sip.notices import (
    CannotHear,
    LegAnswered,
    LegChanged,
    LegClosed,
    LegOpened,
    Notice,
    Parties,
    Pressed,
    Ready,
    Trouble,
)
from firmware_iface.sip.receiver import LegReceiver

# The work of a period, in packets. Opening a leg sets up its codec, its keys and its decoder.
_WORK_PER_POLL, _NOTICE_WORK, _OPENING_WORK = 600, 10, 200
_PARTING_SECONDS = 2.5


def start_of(parties: Parties, cause: str) -> CallStart:
    """An id that would be awkward in a topic, a file name or a link is replaced by one made from it."""
    call = (
        parties.call_id if PLAIN_ID.fullmatch(parties.call_id) else str(uuid.uuid5(uuid.NAMESPACE_URL, parties.call_id))
    )
    caller = caller_of(parties.number, parties.name) or CallerId(withheld="unavailable")
    called, pbx_id = plain_text(parties.called), plain_text(parties.call_id)
    return CallStart(cause, call=call, caller=caller, called=called, pbx_id=pbx_id)


@dataclass(slots=True, eq=False)
class HeardLeg:
    number: int
    stream: Stream
    start: CallStart
    receiver: LegReceiver


class SignalledBoard(PacedBoard):
    """Its device is the link to the helper. If that dies, another is started."""

    def __init__(self, source: SourceSettings) -> None:
        self._legs: dict[int, HeardLeg] = {}
        self._unread: set[HeardLeg] = set()
        self._is_ready = False
        self._work_left = 0
        super().__init__(source)

    @property
    def is_starting(self) -> bool:
        return not (self._is_ready or self._faults)

    def set_source(self, source: SourceSettings) -> None:
        super().set_source(source)
        if self._device:
            with suppress(OSError):  # A helper that has gone is found out by reading.
                self._configure(self._device)

    @abstractmethod
    def _connect(self) -> socket.socket:
        """Gives the link to a new helper. It may block."""

    @abstractmethod
    def _configure(self, link: socket.socket) -> None:
        """Tells the helper the source's settings."""

    def _open(self) -> Future[socket.socket]:
        def connect() -> socket.socket:
            self._configure(link := self._connect())
            link.setblocking(False)
            return link

        return on_own_thread(connect)

    def _shut(self, device: socket.socket) -> None:
        """Waits for the helper to go, as it must give up its port first."""
        with device, suppress(OSError):
            device.shutdown(socket.SHUT_WR)
            device.settimeout(_PARTING_SECONDS)
            while device.recv(1):
                pass

    def _receive(self, device: socket.socket, now: float) -> None:
        self._take_notices(device, now)
        for leg in tuple(self._unread):
            leg.receiver.read(now)
            if not leg.receiver.is_waiting:
                self._unread.remove(leg)
            if leg.receiver.obstacle:
                self._tell_unheard(leg.start, leg.receiver.obstacle)
                leg.receiver.obstacle = None

    def _take_notices(self, link: socket.socket, now: float) -> None:
        waiting, self._work_left = select.poll(), _WORK_PER_POLL
        waiting.register(link, select.POLLIN)
        while self._work_left > 0 and waiting.poll(0):
            notice, passed = receive_from(link)
            if notice is None:
                raise SourceError("its helper process has stopped, and is started again")
            self._work_left -= _OPENING_WORK if type(notice) is LegOpened else _NOTICE_WORK
            self._take_notice(notice, passed, now)

    def _take_notice(self, notice: Notice, passed: socket.socket | None, now: float) -> None:
        match notice:
            case Ready():
                self._is_ready = True
                self._working()
            case Trouble("device", message):
                raise SourceError(message)
            case Trouble("peer", str(message)):
                self._blame_peers(message)
            case Trouble("call_limit"):
                self._note_full(now)
            case Trouble(kind, message):
                self._set_fault(kind, message and f"{self.source} {message}")
            case LegOpened():
                self._open_leg(notice, passed, now)
            case LegAnswered(number) if leg := self._legs.get(number):
                self._pacers[leg.stream].signal(Answered())
            case LegChanged(number, media) if leg := self._legs.get(number):
                leg.receiver.rename(media.names, now)
            case LegClosed(number, cause, inferred) if leg := self._legs.get(number):
                self._close_leg(leg, CallEnd(cause or FAR_END_HUNG_UP, inferred), now)
            case Pressed(number, key) if leg := self._legs.get(number):
                leg.receiver.press(key)
            case CannotHear(parties, cause):
                self._tell_unheard(self._start_of(parties), cause)

    def _start_of(self, parties: Parties) -> CallStart:
        return start_of(parties, self.source.kind)

    def _open_leg(self, opened: LegOpened, passed: socket.socket | None, now: float) -> None:
        start = self._start_of(opened.parties)
        start.inferred, start.overheard, start.early = opened.inferred, opened.overheard, opened.early
        start.samples_ago = round(opened.seconds_ago * RATE)
        if stream := self._start_call(start, now, opened.side):
            receiver = LegReceiver(self._pacers[stream], opened.media.names)
            self._legs[opened.leg] = HeardLeg(opened.leg, stream, start, receiver)

    def _close_leg(self, leg: HeardLeg, end: CallEnd, now: float) -> None:
        leg.receiver.read(now, to_the_end=True)
        del self._legs[leg.number]
        self._unread.discard(leg)
        self._end_call(leg.stream, end, now)

    def _end_all(self, cause: str) -> None:
        for leg in tuple(self._legs.values()):
            self._close_leg(leg, CallEnd(cause), self._polled)

    def _tell_unheard(self, start: CallStart, cause: str) -> None:
        self._blame_peers(f"cannot hear a call: {cause}")
        self._tell_line(Unheard(start, cause))

    def _tell_line(self, event: Event) -> None:
        for name in self.lines:
            self._report(Stream(name), event)
