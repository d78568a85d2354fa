"""`audiosocket:` sources: a TCP server that takes a call on each connection, and a dialplan's FastAGI requests."""

import select
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.errors import SourceError
from firmware_iface.events import BOX_HUNG_UP, FAR_END_HUNG_UP, CallEnd, CallStart, Inquiry, Key, Standing, Stream
from firmware_iface.network.audiosocket import HANG_UP, AudioSocketReader, audio_message
from firmware_iface.network.dialplan import STATUS, Dialplan
from firmware_iface.network.fastagi import GREETING, AgiSession, Request
from firmware_iface.network.listening_board import ListeningBoard
from firmware_iface.prompt import PACKET_SAMPLES
from firmware_iface.settings import MAX_CALLS, SourceSettings

_GREETING_SECONDS = 10.0
_IDLE_SECONDS = 4 * 3600.0  # for a call on hold; TCP finds out much sooner that a peer has gone
_UNREACHABLE_MILLISECONDS = 30_000
# Asterisk drops a connection on which neither side has sent for 2 s, as while a phone rings or is on hold.
_KEEP_ALIVE_SECONDS = 0.8
_SWEEP_SECONDS = 0.2
_CONNECT_SECONDS = 0.3
_SILENCE = audio_message(np.zeros(PACKET_SAMPLES, np.int16))
_CODED = "it sends a codec's bytes, not linear audio; in Asterisk, dial AudioSocket/HOST:PORT/UUID/c(slin)"
_MAX_CONNECTIONS = MAX_CALLS + 100
_ACCEPTS_PER_POLL = 16
# A peer that sends faster than a line gets a fifth of a second a poll; TCP holds back the rest.
_BYTES_PER_POLL = 3200
_MAX_UNSENT_BYTES = 32000


@dataclass(slots=True)
class _Connection:
    socket: socket.socket
    host: str
    deadline: float
    used_at: float
    protocol: AudioSocketReader | AgiSession | None = None
    id: str | None = None
    inquiry: int | None = None
    stream: Stream | None = None
    unsent: bytes = b""


class AudioSocketBoard(ListeningBoard):
    BEHAVIOUR = Behaviour(
        "127.0.0.1:9092",
        Address.NETWORK,
        Calls.SIGNALLED,
        Ability.PLAY | Ability.HANG_UP | Ability.WHISPER,
        keys=("peers", "max_calls"),
        bursts=True,
    )
    _SOCKET_TYPE = socket.SOCK_STREAM

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._readable = select.epoll()
        self._connections: dict[int, _Connection] = {}
        self._by_stream: dict[Stream, _Connection] = {}
        self._dialplan = Dialplan()
        self._inquiries = count()
        self._next_sweep = self._answered_at = 0.0

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if connection := self._by_stream.get(stream):
            self._dialplan.note_done(connection.id or "", (end and end.result) or {})
            self._drop(connection, end.cause if end else BOX_HUNG_UP, self._polled)

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:
        for connection in self._connections.values():
            if connection.inquiry == inquiry and isinstance(connection.protocol, AgiSession):
                self._write(connection, connection.protocol.answer({STATUS: standing or "unknown"}))

    def _prepare(self, listener: socket.socket, address: tuple[str, int]) -> None:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Connections inherit it. Asterisk waits only 5 ms for the rest of a message.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREACHABLE_MILLISECONDS)
        listener.bind(address)
        listener.listen(MAX_CALLS)
        self._readable.register(listener, select.EPOLLIN)

    def _shut(self, device: socket.socket) -> None:
        """A dialplan that was just told to connect must not be refused, as Asterisk then harms other calls."""
        time.sleep(max(min(self._answered_at + _CONNECT_SECONDS - self._polled, _CONNECT_SECONDS), 0))
        super()._shut(device)

    def _release(self) -> None:
        super()._release()
        self._readable.close()

    def _receive(self, listener: socket.socket, now: float) -> None:
        for descriptor, _ in self._readable.poll(0):
            if connection := self._connections.get(descriptor):
                if (stream := connection.stream) and (stream.backlog or stream not in self._heard):
                    self._pacers[stream].wait(now)
                else:
                    self._read(connection, now)
            elif descriptor == listener.fileno():
                self._accept(listener, now)
        if now >= self._next_sweep:
            self._next_sweep = now + _SWEEP_SECONDS
            self._sweep(now)

    def _sweep(self, now: float) -> None:
        for connection in tuple(self._connections.values()):
            if now > connection.deadline:
                self._drop(connection, "timeout", now)
            elif connection.stream and now - connection.used_at > _KEEP_ALIVE_SECONDS:
                self._write(connection, _SILENCE)

    def _accept(self, listener: socket.socket, now: float) -> None:
        for _ in range(_ACCEPTS_PER_POLL):
            try:
                peer, (host, *_) = listener.accept()
            except OSError:  # None is waiting, or it has left again.
                return
            if not self._admits(host):
                peer.close()
                continue
            if len(self._connections) >= _MAX_CONNECTIONS:
                self._drop(next(each for each in self._connections.values() if not each.stream), "timeout", now)
            peer.setblocking(False)
            self._connections[peer.fileno()] = _Connection(peer, host, now + _GREETING_SECONDS, now)
            self._readable.register(peer, select.EPOLLIN)

    def _read(self, connection: _Connection, now: float) -> None:
        protocol, connection.used_at = connection.protocol, now
        rate = protocol.rate if type(protocol) is AudioSocketReader else RATE
        try:
            data = connection.socket.recv(_BYTES_PER_POLL * rate // RATE)
        except BlockingIOError:
            return
        except OSError as error:
            # A peer that closes with some of our audio unread resets the connection.
            self._drop(connection, FAR_END_HUNG_UP if isinstance(error, ConnectionError) else "connection lost", now)
            return
        if not data:
            self._drop(connection, FAR_END_HUNG_UP, now)
            return
        if protocol is None:
            protocol = connection.protocol = AgiSession() if data[0] == GREETING[0] else AudioSocketReader()
        try:
            if isinstance(protocol, AudioSocketReader):
                self._read_call(connection, protocol, data, now)
            elif isinstance(next_step := protocol.feed(data), Request):
                self._answer_request(connection, protocol, next_step, now)
            elif protocol.is_over:
                self._drop(connection, FAR_END_HUNG_UP, now)
            else:
                self._write(connection, next_step)
        except SourceError as error:
            self._blame(connection.host, str(error))
            self._drop(connection, "fault", now)

    def _answer_request(self, connection: _Connection, session: AgiSession, request: Request, now: float) -> None:
        self._answered_at = now
        answer = self._dialplan.answer(request, lambda: self._has_room(now))
        if not isinstance(answer, CallStart):
            self._write(connection, session.answer(answer))
        elif self.lines:
            connection.inquiry = next(self._inquiries)
            self._report(Stream(next(iter(self.lines))), Inquiry(connection.inquiry, answer))

    def _read_call(self, connection: _Connection, reader: AudioSocketReader, data: bytes, now: float) -> None:
        for message in reader.feed(data):
            if type(message) is bytes and connection.stream:
                self._pacers[connection.stream].add(message, now)
            elif type(message) is Key and connection.stream:
                self._pacers[connection.stream].signal(message)
            elif type(message) is CallEnd:
                self._drop(connection, message.cause, now)
            elif type(message) is CallStart and not self._begin(connection, message, now):
                return
        if reader.is_coded:
            self._blame(connection.host, _CODED)
        if connection.stream:
            connection.deadline = now + _IDLE_SECONDS

    def _begin(self, connection: _Connection, start: CallStart, now: float) -> bool:
        expected = self._dialplan.claim(start)
        if not (stream := self._start_call(expected.start, now, expected.side)):
            self._drop(connection, "refused", now)
            return False
        connection.id, connection.stream, self._by_stream[stream] = start.call, stream, connection
        if expected.side:  # Having answered, Asterisk's spy channel waits half a second for any audio.
            self._write(connection, _SILENCE)
        return True

    def _send(self, stream: Stream, packet: Samples) -> None:
        self._write(self._by_stream[stream], audio_message(packet))

    def _write(self, connection: _Connection, message: bytes) -> None:
        """A peer that does not read misses whole messages. One that has gone is found out by reading."""
        connection.used_at = self._polled
        if len(connection.unsent) < _MAX_UNSENT_BYTES:
            connection.unsent += message
        with suppress(OSError):
            connection.unsent = connection.unsent[connection.socket.send(connection.unsent, socket.MSG_NOSIGNAL) :]

    def _drop(self, connection: _Connection, cause: str, now: float) -> None:
        if connection.stream:
            del self._by_stream[connection.stream]
            self._end_call(connection.stream, CallEnd(cause), now)
        if not isinstance(connection.protocol, AgiSession):
            self._write(connection, HANG_UP)
        del self._connections[connection.socket.fileno()]
        self._readable.unregister(connection.socket)
        with suppress(OSError):
            connection.socket.recv(1 << 16)  # Unread bytes would turn the close into a reset.
        connection.socket.close()

    def _end_all(self, cause: str) -> None:
        for connection in tuple(self._connections.values()):
            self._drop(connection, cause, self._polled)
