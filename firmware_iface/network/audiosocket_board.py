"""`audiosocket:` sources: a TCP server that takes a call on each connection."""

import select
import socket
from contextlib import suppress
from dataclasses import dataclass, field

from firmware_iface.audio import RATE, Samples
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.errors import SourceError
from firmware_iface.events import CallEnd, CallStart, Stream
from firmware_iface.network.audiosocket import HANG_UP, AudioSocketReader, audio_message
from firmware_iface.network.listening_board import ListeningBoard
from firmware_iface.settings import MAX_CALLS, SourceSettings

_GREETING_SECONDS = 10.0
_IDLE_SECONDS = 600.0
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
    reader: AudioSocketReader = field(default_factory=AudioSocketReader)
    stream: Stream | None = None
    unsent: bytes = b""


class AudioSocketBoard(ListeningBoard):
    BEHAVIOUR = Behaviour(
        "127.0.0.1:9092", Address.NETWORK, Calls.SIGNALLED, Ability.PLAY, keys=("peers", "max_calls"), bursts=True
    )
    _SOCKET_TYPE = socket.SOCK_STREAM

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._readable = select.epoll()
        self._connections: dict[int, _Connection] = {}
        self._by_stream: dict[Stream, _Connection] = {}
        self._next_sweep = 0.0

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if connection := self._by_stream.get(stream):
            self._drop(connection, end.cause if end else "hung up")

    def _prepare(self, listener: socket.socket, address: tuple[str, int]) -> None:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Connections inherit it. Asterisk waits only 5 ms for the rest of a message.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind(address)
        listener.listen(MAX_CALLS)
        self._readable.register(listener, select.EPOLLIN)

    def _release(self) -> None:
        super()._release()
        self._readable.close()

    def _receive(self, listener: socket.socket, now: float) -> None:
        ready = self._arrival(now)
        for descriptor, _ in self._readable.poll(0):
            if connection := self._connections.get(descriptor):
                if not (connection.stream and connection.stream.paused):
                    self._read(connection, now, ready)
            elif descriptor == listener.fileno():
                self._accept(listener, now)
        if now >= self._next_sweep:
            self._next_sweep = now + 1
            for connection in [each for each in self._connections.values() if now > each.deadline]:
                self._drop(connection, "timeout")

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
                self._drop(next(each for each in self._connections.values() if not each.stream), "timeout")
            peer.setblocking(False)
            self._connections[peer.fileno()] = _Connection(peer, host, now + _GREETING_SECONDS)
            self._readable.register(peer, select.EPOLLIN)

    def _read(self, connection: _Connection, now: float, ready: float) -> None:
        try:
            data = connection.socket.recv(_BYTES_PER_POLL * connection.reader.rate // RATE)
            messages = connection.reader.feed(data, ready) if data else [CallEnd("hang-up")]
        except BlockingIOError:
            return
        except OSError:
            messages = [CallEnd("connection lost")]
        except SourceError as error:
            self._blame(connection.host, str(error))
            messages = [CallEnd("fault")]
        for message in messages:
            if type(message) is CallEnd:
                self._drop(connection, message.cause)
            elif connection.stream:
                self._reports.append((connection.stream, message))
            elif type(message) is CallStart and (stream := self._start_call(message)):
                connection.stream, self._by_stream[stream] = stream, connection
            else:
                self._drop(connection, "refused")
                return
        if connection.stream:
            connection.deadline = now + _IDLE_SECONDS

    def _send(self, stream: Stream, packet: Samples) -> None:
        self._write(self._by_stream[stream], audio_message(packet))

    def _write(self, connection: _Connection, message: bytes) -> None:
        """A peer that does not read misses whole messages. One that has gone is found out by reading."""
        if len(connection.unsent) < _MAX_UNSENT_BYTES:
            connection.unsent += message
        with suppress(OSError):
            connection.unsent = connection.unsent[connection.socket.send(connection.unsent, socket.MSG_NOSIGNAL) :]

    def _drop(self, connection: _Connection, cause: str) -> None:
        if connection.stream:
            del self._by_stream[connection.stream]
            self._end_call(connection.stream, CallEnd(cause))
        self._write(connection, HANG_UP)
        del self._connections[connection.socket.fileno()]
        self._readable.unregister(connection.socket)
        with suppress(OSError):
            connection.socket.recv(1 << 16)  # Unread bytes would turn the close into a reset.
        connection.socket.close()

    def _end_all(self, cause: str) -> None:
        for connection in tuple(self._connections.values()):
            self._drop(connection, cause)
