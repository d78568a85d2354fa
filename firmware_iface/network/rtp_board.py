"""`rtp:` sources: a UDP port on which each sender is a call. With no signalling, its start and end are inferred."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from firmware_iface.audio import RATE, Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.errors import SourceError
from firmware_iface.events import Audio, CallEnd, CallStart, Stream
from firmware_iface.network.listening_board import ListeningBoard
from firmware_iface.network.rtp import MAX_PACKET_BYTES, Packet, Reorderer, RtpReader, RtpWriter, parse_packet
from firmware_iface.settings import MAX_CALLS, SourceSettings

_END_SECONDS = 5.0
_MAX_SENDERS = 2 * MAX_CALLS
_PACKETS_PER_POLL = 500
# UDP cannot be held back, so a sender whose audio runs this far ahead of the clock is cut off to spare the others.
_MAX_LEAD_SECONDS = 120.0


@dataclass(slots=True)
class _Sender:
    address: Any
    order: Reorderer
    reader: RtpReader
    last_heard: float
    heard_until: float = 0.0
    stream: Stream | None = None
    writer: RtpWriter | None = None
    ignored: bool = False
    """Refused or hung up on. RTP cannot tell it so; it is forgotten once it falls silent."""


class RtpBoard(ListeningBoard):
    BEHAVIOUR = Behaviour(
        "127.0.0.1:4000",
        Address.NETWORK,
        Calls.SIGNALLED,
        Ability.PLAY,
        keys=("peers", "max_calls", "rate"),
        bursts=True,
    )
    _SOCKET_TYPE = socket.SOCK_DGRAM

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._senders: dict[tuple[Any, int], _Sender] = {}
        self._by_stream: dict[Stream, _Sender] = {}

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if sender := self._by_stream.get(stream):
            self._end(sender, end or CallEnd("hung up"))

    def _prepare(self, listener: socket.socket, address: tuple[str, int]) -> None:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        listener.bind(address)

    def _receive(self, listener: socket.socket, now: float) -> None:
        for _ in range(_PACKETS_PER_POLL):
            try:
                data, address = listener.recvfrom(MAX_PACKET_BYTES + 1)
            except BlockingIOError:
                break
            if len(data) <= MAX_PACKET_BYTES and (packet := parse_packet(data)):
                self._sort(packet, address, now)
        ready = self._arrival(now)
        for key, sender in tuple(self._senders.items()):
            silent = now - sender.last_heard
            if silent > _END_SECONDS:
                self._end(self._senders.pop(key), CallEnd("no more packets", inferred=True))
            elif sender.order.waiting:
                self._read(sender, now, ready)
            elif sender.stream and silent > 0.1:
                self._report(sender.stream, *sender.reader.pause(silent, ready))

    def _sort(self, packet: Packet, address: Any, now: float) -> None:
        if not (sender := self._senders.get((address, packet.source))):
            if not self._admits(address[0]):
                return
            if len(self._senders) >= _MAX_SENDERS:
                del self._senders[next(key for key, each in self._senders.items() if not each.stream)]
            sender = _Sender(address, Reorderer(packet), RtpReader(self.source.rate), now)
            self._senders[address, packet.source] = sender
        sender.last_heard = now
        if not sender.ignored:
            sender.order.add(packet, now)

    def _read(self, sender: _Sender, now: float, ready: float) -> None:
        # One stray packet makes no call.
        if not (sender.stream or len(sender.order.waiting) > 1) or not (due := sender.order.take(now)):
            return
        if not sender.stream:
            if not (stream := self._start_call(CallStart("first packets", inferred=True))):
                self._end(sender, CallEnd("refused"))
                return
            sender.stream, self._by_stream[stream] = stream, sender
        for packet, after_loss in due:
            try:
                events = sender.reader.read(packet, after_loss, ready)
            except SourceError as error:
                self._blame(sender.address[0], str(error))
                continue
            self._report(sender.stream, *events)
            samples = sum([len(event.pcm) for event in events if type(event) is Audio]) // 2
            sender.heard_until = max(sender.heard_until, ready) + samples / RATE
            if sender.heard_until > now + _MAX_LEAD_SECONDS:
                self._blame(sender.address[0], "it sends much faster than a line")
                self._end(sender, CallEnd("fault"))
                return

    def _send(self, stream: Stream, packet: Samples) -> None:
        sender = self._by_stream[stream]
        if self._device and sender.reader.format:
            sender.writer = sender.writer or RtpWriter(sender.reader.format)
            with suppress(OSError):
                self._device.sendto(sender.writer.packet(packet, self._polled), sender.address)

    def _end(self, sender: _Sender, end: CallEnd) -> None:
        if sender.stream:
            del self._by_stream[sender.stream]
            self._end_call(sender.stream, end)
        sender.stream, sender.ignored = None, True
        sender.order.waiting.clear()

    def _end_all(self, cause: str) -> None:
        while self._senders:
            self._end(self._senders.popitem()[1], CallEnd(cause))
