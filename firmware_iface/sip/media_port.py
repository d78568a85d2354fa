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

PACKETS_PER_POLL = 8  # from each port, so that a flood on one costs no other call a frame
SILENT_SECONDS, HELD_SECONDS = 300.0, 4 * 3600.0  # without audio, after which the peer must have gone

_MOST_SOURCES = 256  # in one call, as libsrtp searches a list of them for each packet


class MediaPort:
    """It takes packets from the hosts that signal the call or that it names, and from those that `trusts`."""

    def __init__(self, port: socket.socket, peer: str, media: Media, trusts: Callable[[str], bool]) -> None:
        port.setblocking(False)
        self.socket = port
        self.media = Media({})
        self.obstacle: str | None = None
        """Why the last packet was not taken."""
        self._peer, self._trusts = peer, trusts
        self._sources: set[bytes] = set()
        self._sender: Any = None
        self._destination: Any = None
        self._writer: RtpWriter | None = None
        self._decrypting: Any = None
        self._encrypting: Any = None
        self.change(media)

    def change(self, media: Media) -> None:
        old, self.media = self.media, media
        self._numbers = {name: number for number, name in reversed([*media.wanted.items()])}
        if media.remote != old.remote:
            self._destination = media.remote and (media.remote[0] or self._peer, media.remote[1])
            self._sender = None
        if media.srtp != old.srtp:
            self._decrypting = media.srtp and _session(media.srtp.suite, media.srtp.theirs, inbound=True)
        if (media.srtp and media.srtp.suite) != (old.srtp and old.srtp.suite):
            self._encrypting = media.srtp and _session(media.srtp.suite, media.srtp.ours, inbound=False)
            self._writer = None  # A new one is a new source, so that no key stream is used twice.
        if media.sending is not None:
            format = format_of(media.sending, media.names[media.sending])
            self._writer = self._writer or RtpWriter(format)
            self._writer.use(format)

    def receive(self) -> Packet | None:
        try:
            data, sender = self.socket.recvfrom(MAX_PACKET_BYTES)
        except OSError:
            return None
        if sender != self._sender and not self._is_wanted(sender[0]):
            self.obstacle = f"its audio comes from {sender[0]}, which is not among the line's peers"
            return None
        if (source := data[8:12]) not in self._sources and len(self._sources) >= _MOST_SOURCES:
            return None
        if self._decrypting and not (data := _through(self._decrypting.unprotect, data)):
            self.obstacle = f"{ENCRYPTED}, and not with the key that was agreed"
            return None
        packet, self.obstacle = parse_packet(data), None
        if packet:
            self._sources.add(source)
            if sender != self._sender:
                self._follow(sender)
        return packet

    def send(self, samples: Samples, now: float) -> None:
        if self._writer:
            self._transmit(self._writer.packet(samples, now))

    def pass_on(self, packet: Packet, name: str | None, now: float) -> None:
        """Another leg's, whose payload type has that name."""
        if (number := self._numbers.get(name or "")) is not None and self._writer:
            self._transmit(self._writer.pass_on(packet, number, now))

    def _transmit(self, data: bytes) -> None:
        data = _through(self._encrypting.protect, data) if self._encrypting else data
        if data and self.media.sending is not None:
            with suppress(OSError):
                self.socket.sendto(data, self._destination)

    def _is_wanted(self, host: str) -> bool:
        return host == self._peer or (self.media.remote or [None])[0] == host or self._trusts(host)

    def _follow(self, sender: Any) -> None:
        """A peer behind NAT names an address that cannot be reached, so it is answered where it sends from."""
        self._sender, remote = sender, self.media.remote
        self._destination = remote if remote and remote[0] == sender[0] else sender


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
