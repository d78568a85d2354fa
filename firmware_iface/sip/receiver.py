"""Turns one leg's RTP into audio and keys for a pacer, by what its signalling agreed, without I/O."""

from collections import deque
from collections.abc import Mapping

from firmware_iface.events import Key
from firmware_iface.network.pacer import Pacer
from firmware_iface.network.rtp import Packet, Reorderer, has_srtp_tag
from firmware_iface.network.rtp_codecs import format_of
from firmware_iface.network.rtp_format import Format
from firmware_iface.network.rtp_keys import KeyReader
from firmware_iface.network.rtp_reader import RtpTimeline, is_key
from firmware_iface.sip.notices import CODECS, ENCRYPTED, KEY_EVENTS, NOISE, unknown_codec

_HAND_OVER_SECONDS = 0.1  # without packets from one sender, before another takes its place
_MOST_RIVALS = 16
_PACKETS_TO_GIVE_UP = 25


class LegReceiver:
    """A leg has one sender at a time. A transfer brings a new one, and a tap may see both sides of a relay."""

    def __init__(self, pacer: Pacer, names: Mapping[int, str]) -> None:
        self.obstacle: str | None = None
        """Why its packets are not understood, once that has lasted for a while."""
        self.heard_at = float("-inf")
        self._pacer, self._names = pacer, names
        self._source: int | None = None
        self._order: Reorderer | None = None
        self._rivals: deque[tuple[Packet, float]] = deque(maxlen=_MOST_RIVALS)
        self._rival_source: int | None = None
        self._format: Format | None = None
        self._timeline = RtpTimeline(pacer)
        self._last: Packet | None = None
        self._misunderstood = 0
        self._keys = KeyReader()
        self._keys_come_by_info: bool | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether `read` has work left."""
        return bool(self._order and self._order.waiting)

    def rename(self, names: Mapping[int, str], now: float) -> None:
        self.read(now, to_the_end=True)
        if self._format and names.get(number := self._format.payload_type) != self._names.get(number):
            self._format = None
        self._names = names

    def add(self, packet: Packet, now: float) -> None:
        if self._order and packet.source == self._source:
            self._order.add(packet, now)
            self.heard_at = now
        elif self._order and self._is_key(packet) and packet.source != self._rival_source:
            self._press(self._keys.read(packet, now), by_info=False)  # Keys may have a source of their own.
        elif now - self.heard_at > _HAND_OVER_SECONDS:
            self._hand_over(packet, now)
        else:
            self._rivals.append((packet, now))
            self._rival_source = packet.source

    def press(self, key: str) -> None:
        self._press(Key(key), by_info=True)

    def read(self, now: float, *, to_the_end: bool = False) -> None:
        for packet, lost_before in self._order.take(float("inf") if to_the_end else now) if self._order else ():
            self._timeline.lost_packets += lost_before
            if self._format and packet.payload_type == self._format.payload_type:
                self._hear(packet, self._format, now)
            elif self._is_key(packet):
                self._press(self._keys.read(packet, now), by_info=False)
            elif (name := self._names.get(packet.payload_type, f"payload type {packet.payload_type}")) in CODECS:
                self._format = format_of(packet.payload_type, name)
                self._timeline.restart()
                self._hear(packet, self._format, now)
            elif name != NOISE and packet.payload:
                self._misunderstand(unknown_codec(name))

    def _is_key(self, packet: Packet) -> bool:
        """Some gateways send keys under another number than they agreed to."""
        name = self._names.get(packet.payload_type)
        return name == KEY_EVENTS or (name is None and is_key(packet))

    def _hand_over(self, packet: Packet, now: float) -> None:
        self.read(now, to_the_end=True)
        early = [each for each, came in self._rivals if each.source == packet.source and came >= self.heard_at]
        self._rivals.clear()
        self._rival_source, self._source, self._format, self.heard_at = self._source, packet.source, None, now
        self._order = Reorderer(packet)
        for each in (*early, packet):
            self._order.add(each, now)

    def _hear(self, packet: Packet, format: Format, now: float) -> None:
        last, self._last = self._last, packet
        if last and format.ticks == 1 and has_srtp_tag(last, packet):
            self._misunderstand(ENCRYPTED)
        elif packet.payload and len(samples := format.coding.decode(packet.payload)):
            self._misunderstood = 0
            self._timeline.add(packet, format, len(samples), samples.tobytes(), now)

    def _misunderstand(self, cause: str) -> None:
        self._misunderstood += 1
        if self._misunderstood == _PACKETS_TO_GIVE_UP:
            self.obstacle = cause

    def _press(self, key: Key | None, *, by_info: bool) -> None:
        """A phone may send each key both ways, so only the way of the first counts."""
        if key and self._keys_come_by_info in (None, by_info):
            self._keys_come_by_info = by_info
            self._pacer.signal(key)
