"""The only call that the box places: through its registrar, to the extension that a dialog transfers a caller to."""

from __future__ import annotations

import re
from collections.abc import Callable

from firmware_iface.sip.agent.registration import Registration
from firmware_iface.sip.agent.session import SipSession, Surroundings, as_body, description_in
from firmware_iface.sip.agent.sofia import StackEvent
from firmware_iface.sip.message import SipMessage
from firmware_iface.sip.notices import Joined, Media, Notice
from firmware_iface.sip.sdp import Section

UNANSWERED = "nobody took the call"
_NOBODY_THERE = (408, 480, 486, 487, 503, 600, 603)  # Asterisk gives 503 for any call that ends unanswered.


def failure_of(status: int) -> str | None:
    """Of a transfer whose new call got that final status."""
    if status < 300:
        return None
    return UNANSWERED if status in _NOBODY_THERE else f"the new call got status {status}"


class OnwardSession(SipSession):
    def __init__(
        self,
        registration: Registration,
        around: Surroundings,
        callers_leg: int,
        tell_outcome: Callable[[str | None], None],
    ) -> None:
        """`tell_outcome` takes why it failed, or None."""
        assert registration.hop
        super().__init__(None, registration.hop, around, records=False)
        self._account, self._callers_leg, self._tell_outcome = registration.account, callers_leg, tell_outcome
        self._early_answer: list[Section] = []

    def dial(self, target: str, caller: str, like: Section) -> None:
        """The caller's number is given as our name, for the phone's display. Raises OSError."""
        offer = self._negotiation.offer_like(like, self._port(0).number)
        shown = f'"{caller}" ' if re.fullmatch(r"\+?[0-9]{1,20}", caller) else ""
        self._handle = self._stack.new_handle(siptag_from_str=shown + self._account, siptag_to_str=target)
        self._around.sessions[self._handle] = self
        tags = {"nutag_proxy": self._peer.uri, "siptag_contact_str": self._contact(), "nutag_update_refresh": 1}
        self._stack.do("invite", self._handle, **tags, **as_body(offer))

    def _take(self, event: StackEvent, message: SipMessage | None) -> None:
        if event.kind != "r_invite" or event.status < 200 or self.is_answered:
            super()._take(event, message)
        elif event.status >= 300:
            self._tell_outcome(failure_of(event.status))
            self.end()
        else:
            self.is_answered = True
            self._stack.do("ack", self._handle)
            if self.partner and self._ports:
                self._take_answer((message and description_in(message)) or self._early_answer)
            else:  # It was picked up just as we gave up.
                self.hang_up()
        if event.kind == "r_invite" and event.status < 200 and message:
            self._early_answer = description_in(message) or self._early_answer

    def _opening(self, leg: int, media: Media, label: str | None, position: int, streams: int) -> Notice:
        self._tell_outcome(None)
        return Joined(self._callers_leg, leg, media, self._peer.host)

    def _give_up(self, obstacle: str) -> None:
        self._tell_outcome(f"the new call cannot be joined, as {obstacle}")
        self.hang_up()
