"""Started by a board, with their socket as its standard input."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from firmware_iface.errors import SourceError, cause_of
from firmware_iface.helper_link import helpers_end, receive_from, send_over
from firmware_iface.settings import DEFAULT_MAX_CALLS
from firmware_iface.sip.agent.gate import Gate
from firmware_iface.sip.agent.incoming import IncomingSession
from firmware_iface.sip.agent.locating import address_facing, is_own
from firmware_iface.sip.agent.registration import Registration
from firmware_iface.sip.agent.session import BUSY, Surroundings
from firmware_iface.sip.agent.sofia import Stack, StackEvent
from firmware_iface.sip.notices import Notice, Ready, Trouble
from firmware_iface.sip.orders import Configure, Order, PickUp, Refer, Release, Respond
from firmware_iface.sip.sdp import MAX_SECTIONS

_LOOK_SECONDS = 0.1
_FORBIDDEN, _BAD_REQUEST, _NO_SUCH_CALL = 403, 400, 481
_NICENESS = 5  # A flood must not take the processor from a worker that has no real-time priority.


class Agent:
    def __init__(self, link: socket.socket, first: Configure) -> None:
        self._link, self._is_dismissed = link, False
        self._stack = Stack(self._take, link, self._read_order)
        self._registration = None
        if first.source.registrar:
            self._registration = Registration(
                first.source, self._stack, lambda text: self._tell(Trouble("registration", text))
            )
        self._around = Surroundings(first.source, first.records, self._stack, self._tell, self._registration)
        self._gate = Gate(first.source, self._registration.hosts if self._registration else ())
        self._sessions = self._around.sessions
        self._own_address: str | None = None
        self._troubled: set[str] = set()
        """The kinds that were told since the last look."""

    def run(self) -> None:
        """Until the board lets go. Raises SourceError or OSError if it cannot have its port."""
        # Otherwise it must first find the registrar, to know which of its addresses to give.
        if not (self._registration and ip_address(self._around.source.address).is_unspecified):
            self._listen(self._address_facing_peers())
        looked_at, steps = 0.0, 0
        while not self._is_dismissed:
            if (now := time.monotonic()) - looked_at >= _LOOK_SECONDS:
                self._look(now, steps)
                looked_at, steps = now, 0
            self._stack.step(_LOOK_SECONDS)
            steps += 1
        self._stack.shut_down()

    def _address_facing_peers(self) -> str:
        """For the Via of our few requests, whose answers come back by their source address anyway."""
        source = self._around.source
        hosts = [peer.partition("/")[0] for peer in source.peers]
        facing = (address_facing(host, source.address) for host in (*hosts, "127.0.0.1", "::1"))
        return source.public_address or next(filter(None, facing), source.address)

    def _listen(self, own_address: str) -> None:
        self._own_address = own_address
        self._stack.listen(self._around.source, own_address)
        self._tell(Ready())

    def _look(self, now: float, steps: int) -> None:
        self._troubled.clear()
        if flood := self._gate.look(now, steps):
            self._tell(Trouble("peer", flood))
        for session in self._incoming():
            session.look(now)
        if (registration := self._registration) and registration.look(now) and registration.own_address:
            if not self._own_address:
                self._listen(self._around.source.public_address or registration.own_address)
            elif self._must_move(registration.own_address, self._own_address):
                self._stack.shut_down()
                raise SourceError(f"the box's address has become {registration.own_address}, so it starts again")
            registration.register()

    def _must_move(self, new: str, old: str) -> bool:
        """Calls at an address that the box still has may finish first."""
        return new != old and not self._around.source.public_address and not (self._sessions and is_own(old))

    def _tell(self, notice: Notice, passed: socket.socket | None = None) -> None:
        if isinstance(notice, Trouble) and notice.message:
            if notice.kind in self._troubled:
                return
            self._troubled.add(notice.kind)
        with suppress(ConnectionError):
            send_over(self._link, notice, passed)

    def _read_order(self) -> None:
        order: Order | None = receive_from(self._link)[0]
        match order:
            case None:
                self._is_dismissed = True
                self._stack.ignore_link()
            case Configure(source):
                self._around.source = self._gate.source = source
            case Respond(call, status) if session := self._numbered(call):
                session.respond(status)
            case PickUp(call) if session := self._numbered(call):
                session.pick_up()
            case Release(leg) if session := self._numbered(leg // MAX_SECTIONS):
                session.hang_up()
            case Refer(leg, extension) if session := self._numbered(leg // MAX_SECTIONS):
                session.transfer(extension)

    def _incoming(self) -> Iterator[IncomingSession]:
        return (session for session in self._sessions.values() if isinstance(session, IncomingSession))

    def _numbered(self, number: int) -> IncomingSession | None:
        return next((session for session in self._incoming() if session.number == number), None)

    def _take(self, event: StackEvent) -> None:
        if self._registration and event.handle == self._registration.handle:
            self._registration.take(event)
        elif session := self._sessions.get(event.handle):
            session.take(event)
        else:
            self._take_first(event)

    def _take_first(self, event: StackEvent) -> None:
        """The stack answers any other request by itself, and makes a handle for it."""
        if event.kind == "i_invite" and self._begin(event):
            return
        if event.kind == "i_update":
            self._stack.respond(event.handle, _NO_SUCH_CALL, to_present=True)
        self._stack.forget(event.handle)

    def _begin(self, event: StackEvent) -> bool:
        if not (event.message and event.origin):
            self._stack.respond(event.handle, _BAD_REQUEST)
            return False
        if not self._gate.admits(event.origin.host):
            self._tell(Trouble("peer", f"refused {event.origin.host}: it is not among the line's peers"))
            self._stack.respond(event.handle, _FORBIDDEN)
            return False
        session = IncomingSession(event.handle, event.message, event.origin, self._around)
        legs = session.legs + sum(each.legs for each in self._sessions.values())
        if legs > (self._around.source.max_calls or DEFAULT_MAX_CALLS):
            self._tell(Trouble("call_limit", "full"))
            session.respond(BUSY)
        elif session.begin():
            self._sessions[event.handle] = session
        return event.handle in self._sessions


def main() -> None:
    link = helpers_end()
    os.nice(_NICENESS)
    if first := receive_from(link)[0]:
        try:
            Agent(link, first).run()
        except (SourceError, OSError) as error:
            with suppress(ConnectionError):
                send_over(link, Trouble("device", cause_of(error)))


main()
