"""A call that has come in: its ringing, its answer, and its transfer."""

from __future__ import annotations

import time
from urllib.parse import quote

from firmware_iface.addresses import in_uri
from firmware_iface.sip.agent.onward import UNANSWERED, OnwardSession, failure_of
from firmware_iface.sip.agent.session import NOT_ACCEPTABLE, SipSession, Surroundings, description_in, obstacle_in
from firmware_iface.sip.agent.sofia import Handle, Hop, StackEvent
from firmware_iface.sip.message import SipMessage, read_message
from firmware_iface.sip.metadata import METADATA, read_metadata
from firmware_iface.sip.notices import (
    CannotHear,
    Dialling,
    LegOpened,
    Media,
    Notice,
    Offered,
    Pressed,
    Trouble,
    Withdrawn,
)
from firmware_iface.sip.orders import RINGING, TRANSFER_SECONDS


class IncomingSession(SipSession):
    def __init__(self, handle: Handle, invite: SipMessage, peer: Hop, around: Surroundings) -> None:
        records = around.records or "siprec" in invite.header("require").lower() or bool(invite.body(METADATA))
        super().__init__(handle, peer, around, records=records)
        self._invite, self._offer = invite, description_in(invite)
        self._metadata = read_metadata(invite) if records else None
        self._parties = self._metadata.parties if self._metadata else invite.parties
        self._transfer_to = ""
        self._transfer_by: float | None = None

    @property
    def legs(self) -> int:
        return max(len(self._ports or self._slots(self._offer or [])), 1)

    def begin(self) -> bool:
        """Says whether the call can be taken."""
        offer = self._offer or []
        is_refused = self._offer is not None and not self._slots(offer)
        if is_refused or (self._records and any(each.is_audio and each.obstacle for each in offer)):
            self._tell(CannotHear(self._parties, obstacle_in(offer)))
        if is_refused:
            self.respond(NOT_ACCEPTABLE)
            return False
        can_update = "UPDATE" in self._invite.header("allow").upper()
        self._stack.do("set_hparams", self._handle, nutag_proxy=self._way_back(), nutag_update_refresh=can_update)
        if self._around.records:
            self.pick_up()
        else:
            self._tell(Offered(self.number, self._parties, self._records))
        return True

    def respond(self, status: int) -> None:
        if not self.is_answered:
            self._stack.respond(self._handle, status, siptag_contact_str=self._contact() if status == RINGING else None)

    def pick_up(self) -> None:
        if not self.is_answered:
            self.is_answered = self._accept(self._offer)

    def hang_up(self) -> None:
        self._transfer_by = None
        super().hang_up()

    def transfer(self, extension: str) -> None:
        """By REFER (RFC 3515). The extension may hold a caller's answer, so it stays a name at the peer."""
        if self._registration:
            place = self._registration.domain
        elif self._peer.transport == "udp":
            place = f"{in_uri(self._peer.host)}:{self._peer.port}"
        else:  # A connection comes from a port on which nothing listens.
            place = in_uri(self._peer.host)
        self._transfer_to = f"<sip:{quote(extension, safe='+*')}@{place}>"
        self._transfer_by = time.monotonic() + TRANSFER_SECONDS
        self._stack.do("refer", self._handle, siptag_refer_to_str=self._transfer_to)

    def look(self, now: float) -> None:
        if self._transfer_by and now > self._transfer_by:
            self._end_transfer(UNANSWERED)

    def end(self) -> None:
        self._transfer_by = None
        super().end()
        if not self.is_answered:
            self._tell(Withdrawn(self.number))

    def _take(self, event: StackEvent, message: SipMessage | None) -> None:
        match event.kind:
            case "i_info" if message and (key := message.key):
                self._tell(Pressed(self._leg(0), key))
            case "r_refer" if event.status >= 300 and self._transfer_by:
                self._put_through(event.status)
            case "i_notify" if message and (progress := read_message(message.body("message/sipfrag") or b"")):
                if progress.status >= 200:
                    self._end_transfer(failure_of(progress.status))
            case "i_bye" if self._transfer_by and not self.partner:
                self._cause = "transferred"  # Some PBXs just let go of such a call.
            case _:
                super()._take(event, message)

    def _put_through(self, refusal: int) -> None:
        """A home router transfers no call, so the box calls the extension itself, and passes the audio on."""
        if not (self._registration and self._registration.hop and self._negotiation.agreed):
            self._end_transfer(f"the peer does not take REFER ({refusal})")
            return
        onward = OnwardSession(self._registration, self._around, self._leg(0), self._take_outcome)
        try:
            onward.dial(self._transfer_to, self._parties.number, self._negotiation.agreed)
        except OSError:
            self._take_outcome("there is no port for its audio; widen media_ports")
        else:
            self.partner, onward.partner = onward, self
            self._tell(Dialling(self._leg(0)))

    def _take_outcome(self, failure: str | None) -> None:
        if failure:
            self._end_transfer(failure)
        else:
            self._transfer_by = None
            self._tell(Trouble("transfer", None))

    def _end_transfer(self, failure: str | None) -> None:
        if not self._transfer_by:
            return
        if failure == UNANSWERED:
            self._close_legs("transfer unanswered")
        else:
            self._tell(Trouble("transfer", failure and f"could not transfer a call: {failure}"))
            self._close_legs("transfer failed" if failure else "transferred")
        self.hang_up()

    def _opening(self, leg: int, media: Media, label: str | None, position: int, streams: int) -> Notice:
        side = self._metadata.side(label, position, streams) if self._metadata else None
        return LegOpened(leg, self._parties, side, media, self._peer.host, overheard=self._records)

    def _give_up(self, obstacle: str) -> None:
        self._tell(CannotHear(self._parties, obstacle))
        self.hang_up()

    def _way_back(self) -> str | None:
        """Our requests go only to where the call came from, whatever it names; None if that is the same."""
        if self._registration and (hop := self._registration.hop) and hop.host == self._peer.host:
            return hop.uri
        named = self._invite.party("record-route").host or self._invite.party("contact").host
        return None if named == self._peer.host and self._peer.transport != "tls" else self._peer.uri
