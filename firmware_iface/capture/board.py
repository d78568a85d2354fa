"""`capture:` sources: the calls that pass a network interface. It only listens."""

from __future__ import annotations

import json
import socket

from firmware_iface.audio import Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.events import Stream
from firmware_iface.helper_link import start_helper
from firmware_iface.network.rtp import parse_packet
from firmware_iface.sip.notices import Notice, Tapped
from firmware_iface.sip.signalled_board import SignalledBoard

CAPTURE_SOCKET = "/run/tipring-capture.sock"


class CaptureBoard(SignalledBoard):
    BEHAVIOUR = Behaviour(
        "eth0", Address.INTERFACE, Calls.SIGNALLED, Ability.NOTHING, ("peers", "max_calls"), bursts=True
    )

    def _connect(self) -> socket.socket:
        """systemd starts a helper that may capture, so that the daemon need not. Otherwise ours must be allowed."""
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        if link.connect_ex(CAPTURE_SOCKET) == 0:
            return link
        link.close()
        return start_helper("firmware_iface.capture")

    def _configure(self, link: socket.socket) -> None:
        link.send(json.dumps([self.source.address, self.source.peers]).encode())

    def _take_notice(self, notice: Notice, passed: socket.socket | None, now: float) -> None:
        if type(notice) is not Tapped:
            super()._take_notice(notice, passed, now)
            return
        for number, data in notice.packets:
            if (leg := self._legs.get(number)) and (packet := parse_packet(data)):
                leg.receiver.add(packet, now)
                self._unread.add(leg)
        self._work_left -= len(notice.packets)

    def _send(self, stream: Stream, packet: Samples) -> None:
        """It cannot."""
