"""One SIP call, from its INVITE on: its offers and answers, its legs, and its transfer."""

from __future__ import annotations

import random
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from firmware_iface.settings import MEDIA_PORTS, SourceSettings
from firmware_iface.sip.agent.locating import address_facing
from firmware_iface.sip.agent.registration import Registration
from firmware_iface.sip.agent.sofia import Handle, Hop, Stack, StackEvent, in_uri
from firmware_iface.sip.message import SipMessage, read_message
from firmware_iface.sip.metadata import read_metadata
from firmware_iface.sip.notices import (
    CannotHear,
    LegChanged,
    LegClosed,
    LegOpened,
    Offered,
    Pressed,
    Trouble,
    Withdrawn,
)
from firmware_iface.sip.orders import RINGING
from firmware_iface.sip.sdp import MAX_SECTIONS, SDP, Negotiation, Section, read_sdp

BUSY, NOT_ACCEPTABLE = 486, 488
_TRANSFER_SECONDS = 120.0  # for whoever is called to pick up
_MOST_RECORDED_STREAMS = 4


@dataclass(slots=True)
class Surroundings:
    source: SourceSettings
    records: bool
    stack: Stack
    tell: Callable[..., None]
    """Takes a notice, and perhaps a socket to go with it."""
    registration: Registration | None


@dataclass(slots=True)
class _Port:
    number: int
    socket: socket.socket | None
    """Until the board has it, and so the leg is open."""


class SipSession:
    def __init__(self, number: int, handle: Handle, invite: SipMessage, origin: Hop, around: Surroundings) -> None:
        self.number = number
        self.is_answered = False
        self._handle, self._invite, self._origin, self._around = handle, invite, origin, around
        self._stack, self._tell = around.stack, around.tell
        self._metadata = read_metadata(invite) if around.records else None
        self._parties = self._metadata.parties if self._metadata else invite.parties
        self._offer = _description(invite)
        source, registration = around.source, around.registration
        self._registration = registration if registration and origin.host in registration.hosts else None
        self._own_address = source.public_address or address_facing(origin.host, source.address) or source.address
        self._negotiation = Negotiation(self._own_address, speaks=not around.records)
        self._ports: dict[int, _Port] = {}
        """By slot. A recording's are the indices of its sections; any other call has the one slot 0."""
        self._awaits_answer = False
        self._challenged: set[int] = set()
        self._transfer_by: float | None = None
        self._cause: str | None = "connection lost"

    @property
    def legs(self) -> int:
        return max(len(self._ports or self._slots(self._offer or [])), 1)

    def begin(self) -> bool:
        """Says whether the call can be taken."""
        if self._offer is not None and not self._slots(self._offer):
            self._tell(CannotHear(self._parties, _obstacle(self._offer)))
            self.respond(NOT_ACCEPTABLE)
            return False
        can_update = "UPDATE" in self._invite.header("allow").upper()
        self._stack.do("set_hparams", self._handle, nutag_proxy=self._way_back(), nutag_update_refresh=can_update)
        if self._around.records:
            self.pick_up()
        else:
            self._tell(Offered(self.number, self._parties))
        return True

    def respond(self, status: int) -> None:
        if not self.is_answered:
            self._stack.respond(self._handle, status, siptag_contact_str=self._contact() if status == RINGING else None)

    def pick_up(self) -> None:
        if not self.is_answered:
            self.is_answered = self._accept(self._offer)

    def hang_up(self) -> None:
        self._transfer_by = None
        self._close_legs("box hung up")
        self._stack.do("bye", self._handle)

    def transfer(self, extension: str) -> None:
        """By REFER (RFC 3515). The extension may hold a caller's answer, so it stays a name at the peer."""
        place = self._registration.domain if self._registration else self._peers_place()
        self._transfer_by = time.monotonic() + _TRANSFER_SECONDS
        self._stack.do("refer", self._handle, siptag_refer_to_str=f"<sip:{quote(extension, safe='+*')}@{place}>")

    def look(self, now: float) -> None:
        if self._transfer_by and now > self._transfer_by:
            self._end_transfer("nobody took the call")

    def take(self, event: StackEvent) -> None:
        message = event.message
        if self._registration and self._registration.authenticate(event, self._challenged):
            return
        if event.kind.startswith("r_") and event.status >= 200:
            self._challenged.clear()
        match event.kind:
            case "i_invite" if message:
                self._accept(_description(message))
            case "i_update" if message:
                self._update(_description(message))
            case "i_ack" if message and self._awaits_answer:
                self._take_answer(_description(message) or [])
            case "r_invite" if (
                message and 200 <= event.status < 300
            ):  # to a session timer's refresh, which offers nothing
                offer = _description(message)
                self._stack.do("ack", self._handle, **_body(self._answer(offer) if offer else None))
            case "i_info" if message and (key := message.key):
                self._tell(Pressed(self._leg(0), key))
            case "r_refer" if event.status >= 300:
                self._end_transfer(f"the peer does not take REFER ({event.status})")
            case "i_notify" if message and (progress := read_message(message.body("message/sipfrag") or b"")):
                if progress.status >= 200:
                    self._end_transfer(f"the new call got status {progress.status}" if progress.status >= 300 else None)
            case "i_bye":  # Some PBXs just let go of a call that they have transferred.
                self._cause = "transferred" if self._transfer_by else None

    def end(self) -> None:
        self._close_legs(self._cause)
        if not self.is_answered:
            self._tell(Withdrawn(self.number))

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
            self._handle, status, to_present=to_present, siptag_contact_str=self._contact(), **_body(body)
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
            self._tell(CannotHear(self._parties, _obstacle(answer)))
            self.hang_up()

    def _agree(self, theirs: list[Section], slots: dict[int, int]) -> None:
        for slot in self._ports.keys() - slots.values():
            self._close_leg(slot, None)
        for position, (index, slot) in enumerate(slots.items()):
            port, media = self._ports[slot], self._negotiation.media(theirs[index])
            if not port.socket:
                self._tell(LegChanged(self._leg(slot), media))
                continue
            side = self._metadata.side(theirs[index].label, position, len(slots)) if self._metadata else None
            with port.socket:
                self._tell(LegOpened(self._leg(slot), self._parties, side, media, self._origin.host), port.socket)
            port.socket = None

    def _slots(self, sections: list[Section]) -> dict[int, int]:
        """By the index of each section that we take."""
        usable = [index for index, section in enumerate(sections) if section.is_audio and not section.obstacle]
        if self._around.records:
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

    def _end_transfer(self, failure: str | None) -> None:
        if self._transfer_by:
            self._tell(Trouble("transfer", failure and f"could not transfer a call: {failure}"))
            self._close_legs("transfer failed" if failure else "transferred")
            self.hang_up()

    def _contact(self) -> str | None:
        if self._registration:
            return self._registration.contact
        place = f"{in_uri(self._own_address)}:{self._around.source.port};transport={self._origin.transport}"
        return f"<sip:tipring@{place}>" + ";+sip.srs" * self._around.records

    def _way_back(self) -> str | None:
        """Our requests go only to where the call came from, whatever it names; None if that is the same."""
        if self._registration and (hop := self._registration.hop) and hop.host == self._origin.host:
            return hop.uri
        named = self._invite.party("record-route").host or self._invite.party("contact").host
        return None if named == self._origin.host and self._origin.transport != "tls" else self._origin.uri

    def _peers_place(self) -> str:
        return (
            f"{in_uri(self._origin.host)}:{self._origin.port}"
            if self._origin.transport == "udp"
            else in_uri(self._origin.host)
        )


def _description(message: SipMessage) -> list[Section] | None:
    return read_sdp(body) if (body := message.body(SDP)) else None


def _body(description: str | None) -> dict[str, str]:
    return {"siptag_content_type_str": SDP, "siptag_payload_str": description} if description else {}


def _obstacle(sections: list[Section]) -> str:
    return next((each.obstacle for each in sections if each.is_audio and each.obstacle), "it has no audio")


def _open_port(source: SourceSettings) -> _Port:
    """An even one, as the peer sends RTCP to the next. It is hard to guess. Raises OSError."""
    lowest, highest = map(int, (source.media_ports or MEDIA_PORTS).split("-"))
    ports = range(lowest + lowest % 2, highest + 1, 2)
    first = random.SystemRandom().randrange(len(ports))
    media = socket.socket(socket.AF_INET6 if ":" in source.address else socket.AF_INET, socket.SOCK_DGRAM)
    for step in range(len(ports)):
        with suppress(OSError):
            media.bind((source.address, number := ports[(first + step) % len(ports)]))
            return _Port(number, media)
    media.close()
    raise OSError(0, "all are in use")
