"""One SIP call, whoever placed it: its offers and answers, and its legs."""

from __future__ import annotations

import random
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from firmware_iface.addresses import family_of, in_uri
from firmware_iface.settings import MEDIA_PORTS, SourceSettings
from firmware_iface.sip.agent.locating import address_facing
from firmware_iface.sip.agent.registration import Registration
from firmware_iface.sip.agent.sofia import Handle, Hop, Stack, StackEvent
from firmware_iface.sip.message import SipMessage
from firmware_iface.sip.notices import LegChanged, LegClosed, Media, Notice, Trouble
from firmware_iface.sip.sdp import MAX_SECTIONS, SDP, Negotiation, Section, read_sdp

BUSY, NOT_ACCEPTABLE = 486, 488
_MOST_RECORDED_STREAMS = 4


@dataclass(slots=True)
class Surroundings:
    source: SourceSettings
    records: bool
    stack: Stack
    tell: Callable[..., None]
    """Takes a notice, and perhaps a socket to go with it."""
    registration: Registration | None
    sessions: dict[Handle, SipSession] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=lambda: count(time.monotonic_ns()))
    """Unlike those of an earlier agent, whose legs the board may still hear."""


@dataclass(slots=True)
class _Port:
    number: int
    socket: socket.socket | None
    """Until the board has it, and so the leg is open."""


class SipSession(ABC):
    def __init__(self, handle: Handle, peer: Hop, around: Surroundings, *, records: bool) -> None:
        self.number = next(around.numbers)
        self.is_answered = False
        self.partner: SipSession | None = None
        """The other half of a call that we put through."""
        self._handle, self._peer, self._around, self._records = handle, peer, around, records
        self._stack, self._tell = around.stack, around.tell
        source, registration = around.source, around.registration
        self._registration = registration if registration and peer.host in registration.hosts else None
        self._own_address = source.public_address or address_facing(peer.host, source.address) or source.address
        self._negotiation = Negotiation(self._own_address, speaks=not records)
        self._ports: dict[int, _Port] = {}
        """By slot. A recording's are the indices of its sections; any other call has the one slot 0."""
        self._awaits_answer = False
        self._challenged: set[int] = set()
        self._cause: str | None = "connection lost"

    @property
    def legs(self) -> int:
        return max(len(self._ports), 1)

    def hang_up(self) -> None:
        self._close_legs("box hung up")
        self._stack.do("bye" if self.is_answered else "cancel", self._handle)

    def take(self, event: StackEvent) -> None:
        if self._registration and self._registration.authenticate(event, self._challenged):
            return
        if event.kind.startswith("r_") and event.status >= 200:
            self._challenged.clear()
        self._take(event, event.message)

    def end(self) -> None:
        self._close_legs(self._cause)
        del self._around.sessions[self._handle]
        self._stack.forget(self._handle)
        if partner := self.partner:
            self.partner = partner.partner = None
            partner.hang_up()

    def _take(self, event: StackEvent, message: SipMessage | None) -> None:
        match event.kind:
            case "i_invite" if message:
                self._accept(description_in(message))
            case "i_update" if message:
                self._update(description_in(message))
            case "i_ack" if message and self._awaits_answer:
                self._take_answer(description_in(message) or [])
            case "r_invite" if message and 200 <= event.status < 300:
                offer = description_in(message)  # A session timer's refresh makes none, and so gets one.
                self._stack.do("ack", self._handle, **as_body(self._answer(offer) if offer else None))
            case "i_bye":
                self._cause = None
            case "i_terminated":
                self.end()

    @abstractmethod
    def _opening(self, leg: int, media: Media, label: str | None, position: int, streams: int) -> Notice:
        """What tells the board of a new leg."""

    @abstractmethod
    def _give_up(self, obstacle: str) -> None:
        """For an answer with no audio that we can take."""

    def _accept(self, offer: list[Section] | None, *, to_present: bool = False) -> bool:
        """An offer that cannot be taken, such as of a fax, leaves the call as it was."""
        try:
            body = self._negotiation.offer(self._port(0).number) if offer is None else self._answer(offer)
        except OSError as error:
            self._tell(Trouble("peer", f"refused a call: no port for its audio ({error.strerror}); widen media_ports"))
            self._stack.respond(self._handle, BUSY, to_present=to_present)
            return False
        self._awaits_answer = offer is None
        status = 200 if body else NOT_ACCEPTABLE
        self._stack.respond(
            self._handle, status, to_present=to_present, siptag_contact_str=self._contact(), **as_body(body)
        )
        return bool(body)

    def _update(self, offer: list[Section] | None) -> None:
        if offer is not None and self.is_answered:
            self._accept(offer, to_present=True)
        else:
            self._stack.respond(self._handle, 200 if offer is None else NOT_ACCEPTABLE, to_present=True)

    def _answer(self, offer: list[Section]) -> str | None:
        if not (slots := self._slots(offer)):
            return None
        ports = {index: self._port(slot).number for index, slot in slots.items()}
        self._agree(offer, slots)
        return self._negotiation.answer(offer, ports)

    def _take_answer(self, answer: list[Section]) -> None:
        self._awaits_answer = False
        if slots := {index: slot for index, slot in self._slots(answer).items() if slot in self._ports}:
            self._agree(answer, slots)
        elif any(port.socket for port in self._ports.values()):
            self._give_up(obstacle_in(answer))

    def _agree(self, theirs: list[Section], slots: dict[int, int]) -> None:
        for slot in self._ports.keys() - slots.values():
            self._close_leg(slot, None)
        for position, (index, slot) in enumerate(slots.items()):
            port, leg, media = self._ports[slot], self._leg(slot), self._negotiation.media(theirs[index])
            if port.socket:
                with port.socket:
                    self._tell(self._opening(leg, media, theirs[index].label, position, len(slots)), port.socket)
                port.socket = None
            else:
                self._tell(LegChanged(leg, media))

    def _slots(self, sections: list[Section]) -> dict[int, int]:
        """By the index of each section that we take."""
        usable = [index for index, section in enumerate(sections) if section.is_audio and not section.obstacle]
        if self._records:
            return {index: index for index in usable[:_MOST_RECORDED_STREAMS]}
        return dict.fromkeys(usable[:1], 0)

    def _leg(self, slot: int) -> int:
        return self.number * MAX_SECTIONS + slot

    def _port(self, slot: int) -> _Port:
        if slot not in self._ports:
            self._ports[slot] = _open_port(self._around.source)
        return self._ports[slot]

    def _close_legs(self, cause: str | None) -> None:
        for slot in list(self._ports):
            self._close_leg(slot, cause)

    def _close_leg(self, slot: int, cause: str | None) -> None:
        if unused := self._ports.pop(slot).socket:
            unused.close()
        else:
            self._tell(LegClosed(self._leg(slot), cause))

    def _contact(self) -> str | None:
        if self._registration:
            return self._registration.contact
        place = f"{in_uri(self._own_address)}:{self._around.source.port};transport={self._peer.transport}"
        return f"<sip:tipring@{place}>;+sip.srs" if self._records else f"<sip:tipring@{place}>"


def description_in(message: SipMessage) -> list[Section] | None:
    return read_sdp(body) if (body := message.body(SDP)) else None


def as_body(description: str | None) -> dict[str, str]:
    return {"siptag_content_type_str": SDP, "siptag_payload_str": description} if description else {}


def obstacle_in(sections: list[Section]) -> str:
    return next((each.obstacle for each in sections if each.is_audio and each.obstacle), "it has no audio")


def _open_port(source: SourceSettings) -> _Port:
    """An even one, as the peer sends RTCP to the next. It is hard to guess. Raises OSError."""
    lowest, highest = map(int, (source.media_ports or MEDIA_PORTS).split("-"))
    ports = range(lowest + lowest % 2, highest + 1, 2)
    first = random.SystemRandom().randrange(len(ports))
    media = socket.socket(family_of(source.address), socket.SOCK_DGRAM)
    for step in range(len(ports)):
        with suppress(OSError):
            media.bind((source.address, number := ports[(first + step) % len(ports)]))
            return _Port(number, media)
    media.close()
    raise OSError(0, "all are in use")
