"""`rtp:` sources: a UDP port on which each sender is a call. With no signalling, its start and end are inferred."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from firmware_iface.audio import Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.errors import SourceError
from firmware_iface.events import BOX_HUNG_UP, CallEnd, CallStart, Stream
from firmware_iface.network.listening_board import ListeningBoard
from firmware_iface.network.rtp import MAX_PACKET_BYTES, Packet, Reorderer, parse_packet
from firmware_iface.network.rtp_reader import COMFORT_NOISE, RtpReader, is_key
from firmware_iface.network.rtp_writer import RtpWriter
from firmware_iface.settings import MAX_CALLS, SourceSettings

_END_SECONDS = 5.0
_SILENT_END_SECONDS = 60.0  # after comfort noise, which a sender need not repeat while its line stays quiet
_MAX_SENDERS = 2 * MAX_CALLS
_PACKETS_PER_POLL = 500


@dataclass(slots=True)
class _Call:
    stream: Stream
    reader: RtpReader
    writer: RtpWriter | None = None


@dataclass(slots=True)
class _Sender:
    name: str
    address: Any
    order: Reorderer
    ends_at: float = 0.0
    call: _Call | None = None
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
        self._by_address: dict[Any, _Call] = {}
        """The latest call from each."""

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if sender := self._by_stream.get(stream):
            self._end(sender, end or CallEnd(BOX_HUNG_UP), self._polled)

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
        for key, sender in tuple(self._senders.items()):
            if now > sender.ends_at:
                self._end(self._senders.pop(key), CallEnd("no more packets", inferred=True), now)
            elif sender.order.waiting:
                self._read(sender, now)

    def _sort(self, packet: Packet, address: Any, now: float) -> None:
        if not (sender := self._senders.get((address, packet.source))):
            if is_key(packet) and (call := self._by_address.get(address)):  # Keys may have a source of their own.
                call.reader.read(packet, 0, now)
                return
            if not self._admits(address[0]):
                return
            if len(self._senders) >= _MAX_SENDERS:
                del self._senders[next(key for key, each in self._senders.items() if not each.call)]
            sender = self._senders[address, packet.source] = _Sender(
                f"{address} {packet.source}", address, Reorderer(packet)
            )
        sender.ends_at = now + (_SILENT_END_SECONDS if packet.payload_type == COMFORT_NOISE else _END_SECONDS)
        if not sender.ignored:
            sender.order.add(packet, now)

    def _read(self, sender: _Sender, now: float) -> None:
        # One stray packet makes no call.
        if not (sender.call or len(sender.order.waiting) > 1) or not (due := sender.order.take(now)):
            return
        if not (call := sender.call or self._begin(sender, now)):
            return
        for packet, lost_before in due:
            try:
                call.reader.read(packet, lost_before, now)
            except SourceError as error:
                self._blame(sender.address[0], str(error))

    def _begin(self, sender: _Sender, now: float) -> _Call | None:
        if stream := self._start_call(CallStart("first packets", inferred=True, sender=sender.name), now):
            sender.call = _Call(stream, RtpReader(self._pacers[stream], self.source.rate))
            self._by_stream[stream], self._by_address[sender.address] = sender, sender.call
        else:
            self._end(sender, CallEnd("refused"), now)
        return sender.call

    def _send(self, stream: Stream, packet: Samples) -> None:
        sender = self._by_stream[stream]
        if self._device and (call := sender.call) and call.reader.format:
            call.writer = call.writer or RtpWriter(call.reader.format)
            with suppress(OSError):
                self._device.sendto(call.writer.packet(packet, self._polled), sender.address)

    def _end(self, sender: _Sender, end: CallEnd, now: float) -> None:
        if call := sender.call:
            del self._by_stream[call.stream]
            if self._by_address.get(sender.address) is call:
                del self._by_address[sender.address]
            self._end_call(call.stream, end, now)
        sender.call, sender.ignored = None, True
        sender.order.waiting.clear()

    def _end_all(self, cause: str) -> None:
        while self._senders:
            self._end(self._senders.popitem()[1], CallEnd(cause), self._polled)
