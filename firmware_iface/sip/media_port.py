"""One leg's UDP port: whose RTP it takes, where prompts go, and SRTP."""

from __future__ import annotations

import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from firmware_iface.audio import Samples
from firmware_iface.network.rtp import MAX_PACKET_BYTES, Packet, parse_packet
from firmware_iface.network.rtp_codecs import format_of
from firmware_iface.network.rtp_writer import RtpWriter
from firmware_iface.sip.notices import ENCRYPTED, Media


class MediaPort:
    """It takes packets from the hosts that signal the call or that it names, and from those that `trusts`."""

    def __init__(self, port: socket.socket, peer: str, media: Media, trusts: Callable[[str], bool]) -> None:
        port.setblocking(False)
        self.socket = port
        self.media = Media({})
        self.obstacle: str | None = None
        """Why the last packet was not taken."""
        self._peer, self._trusts = peer, trusts
        self._sender: Any = None
        self._destination: Any = None
        self._writer: RtpWriter | None = None
        self._decrypting: Any = None
        self._encrypting: Any = None
        self.change(media)

    def change(self, media: Media) -> None:
        old, self.media = self.media, media
        if media.remote != old.remote:
            self._destination, self._sender = media.remote, None
        if media.srtp != old.srtp:
            self._decrypting = media.srtp and _session(media.srtp.suite, media.srtp.theirs, inbound=True)
        if _our_part(media) != _our_part(old):  # A new writer is a new source, so no key stream is used twice.
            self._encrypting = media.srtp and _session(media.srtp.suite, media.srtp.ours, inbound=False)
            self._writer = (
                None if media.sending is None else RtpWriter(format_of(media.sending, media.names[media.sending]))
            )

    def receive(self) -> Packet | None:
        try:
            data, sender = self.socket.recvfrom(MAX_PACKET_BYTES)
        except OSError:
            return None
        if sender != self._sender and not self._is_wanted(sender[0]):
            self.obstacle = f"its audio comes from {sender[0]}, which is not among the line's peers"
            return None
        if self._decrypting and not (data := _through(self._decrypting.unprotect, data)):
            self.obstacle = f"{ENCRYPTED}, and not with the key that was agreed"
            return None
        packet, self.obstacle = parse_packet(data), None
        if packet and sender != self._sender:
            self._follow(sender)
        return packet

    def send(self, samples: Samples, now: float) -> None:
        if self._writer and self._destination:
            data = self._writer.packet(samples, now)
            with suppress(OSError):
                self.socket.sendto(
                    _through(self._encrypting.protect, data) if self._encrypting else data, self._destination
                )

    def _is_wanted(self, host: str) -> bool:
        return host == self._peer or (self.media.remote or [None])[0] == host or self._trusts(host)

    def _follow(self, sender: Any) -> None:
        """A peer behind NAT names an address that cannot be reached, so it is answered where it sends from."""
        self._sender, remote = sender, self.media.remote
        self._destination = remote if remote and remote[0] == sender[0] else sender


def _our_part(media: Media) -> object:
    return media.sending, media.srtp and media.srtp.suite


def _session(suite: str, key: bytes, *, inbound: bool) -> Any:
    from pylibsrtp import Policy, Session

    profile = Policy.SRTP_PROFILE_AES128_CM_SHA1_32 if suite.endswith("32") else Policy.SRTP_PROFILE_AES128_CM_SHA1_80
    return Session(Policy(key, Policy.SSRC_ANY_INBOUND if inbound else Policy.SSRC_ANY_OUTBOUND, srtp_profile=profile))


def _through(transform: Callable[[bytes], bytes], data: bytes) -> bytes:
    """Nothing for a packet that is forged, repeated or too long."""
    from pylibsrtp import Error

    try:
        return transform(data)
    except (Error, ValueError):
        return b""
