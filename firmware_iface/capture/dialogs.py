"""Follows the SIP calls of other people, as far as their messages are seen, without I/O."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass, field

from firmware_iface.capture.layers import Endpoint
from firmware_iface.sip.message import SipMessage
from firmware_iface.sip.notices import Parties
from firmware_iface.sip.sdp import SDP, STATIC_TYPES, Section, read_sdp

CALLER, CALLEE = 0, 1

_DESCRIBING = ("INVITE", "ACK", "PRACK", "UPDATE")
_MOST_ENDPOINTS = _MOST_REFUSALS = 16  # of one call


def is_refusal(message: SipMessage) -> bool:
    return message.method == "INVITE" and message.status >= 300


@dataclass(slots=True, eq=False)
class SeenCall:
    """What is kept by side is in the order caller, callee."""

    parties: Parties
    callers_tag: str
    began: float
    active_at: float
    is_inferred: bool = False
    """Only its RTP was seen."""
    is_answered: bool = False
    has_early_media: bool = False
    """It is ringing, and the callee's side has described audio that may come meanwhile."""
    heard_from: float | None = None
    ended_at: float | None = None
    talked_at: list[float] = field(default_factory=lambda: [float("-inf")] * 2)
    sections: list[list[Section]] = field(default_factory=lambda: [[], []])
    """The audio that each side last described."""
    names: list[dict[int, str]] = field(default_factory=lambda: [{}, {}])
    """The payload types that each side has ever asked for."""
    endpoints: dict[Endpoint, int | None] = field(default_factory=dict)
    """Whose each is; None for those of video and the like."""
    legs: list[int | None] = field(default_factory=lambda: [None, None])
    is_told: bool = False
    """It has been heard since its answer, or reported as unheard."""
    last_info: list[str] = field(default_factory=lambda: ["", ""])

    _refused: set[str] = field(default_factory=set)
    """The numbers of its INVITEs that failed."""

    @property
    def is_encrypted(self) -> bool:
        """Keys may be offered just in case, and so count only if the other side gives some too."""
        described = [sections for sections in self.sections if sections]
        if len(described) == 2:
            return all(any(each.must_encrypt or each.has_keys for each in sections) for sections in described)
        return any(all(each.must_encrypt for each in sections) for sections in described)

    def names_from(self, side: int) -> dict[int, str]:
        """A sender should use the numbers that the other side asked for."""
        return STATIC_TYPES | self.names[side] | self.names[1 - side]

    def side_of(self, message: SipMessage) -> int:
        """Who wrote it."""
        asker = CALLER if message.party("from").tag == self.callers_tag else CALLEE
        return 1 - asker if message.status else asker

    def is_answered_by(self, message: SipMessage) -> bool:
        """The answer itself may have been missed, but then its ACK is seen."""
        number = message.header("cseq").partition(" ")[0][:10]
        if is_refusal(message) and len(self._refused) < _MOST_REFUSALS:
            self._refused.add(number)
        is_accepted = message.method == "INVITE" and 200 <= message.status < 300
        return is_accepted or (message.method == "ACK" and number not in self._refused)

    def take_description(self, message: SipMessage) -> None:
        if message.method not in _DESCRIBING or message.status >= 300 or not (body := message.body(SDP)):
            return
        side, sections = self.side_of(message), read_sdp(body)
        self.has_early_media |= message.method == "INVITE" and 100 < message.status < 200 and not self.is_answered
        self.sections[side] = [each for each in sections if each.is_audio] or self.sections[side]
        for section in sections:
            if section.host and section.port:
                endpoint = ipaddress.ip_address(section.host).packed, section.port
                if section.is_audio or endpoint not in self.endpoints:
                    self.endpoints.pop(endpoint, None)
                    self.endpoints[endpoint] = side if section.is_audio else None
            if section.is_audio:
                self.names[side] |= section.names
        while len(self.endpoints) > _MOST_ENDPOINTS:
            del self.endpoints[next(iter(self.endpoints))]
