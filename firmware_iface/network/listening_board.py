"""What the boards that listen on a port share: the socket, who may call, and how many."""

import ipaddress
import socket
from abc import abstractmethod
from concurrent.futures import Future
from typing import ClassVar

from firmware_iface.audio import Samples
from firmware_iface.background import at_once
from firmware_iface.device_board import DeviceBoard
from firmware_iface.events import CallEnd, CallStart, Closed, Opened, Played, Stream
from firmware_iface.prompt import PacedPrompt
from firmware_iface.settings import DEFAULT_MAX_CALLS, SourceSettings


class ListeningBoard(DeviceBoard[socket.socket]):
    """It has one line, with a stream for each call."""

    _SOCKET_TYPE: ClassVar[socket.SocketKind]

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self.set_source(source)
        self._streams: set[Stream] = set()
        self._prompts: dict[Stream, PacedPrompt] = {}

    def set_source(self, source: SourceSettings) -> None:
        super().set_source(source)
        self._networks = [ipaddress.ip_network(peer) for peer in source.peers]
        self._max_calls = source.max_calls or DEFAULT_MAX_CALLS

    def remove_line(self, name: str) -> None:
        super().remove_line(name)
        self._end_all("line removed")

    def play(self, stream: Stream, prompt: Samples) -> None:
        if stream in self._streams:
            self._prompts[stream] = PacedPrompt(prompt)

    def stop(self, stream: Stream) -> None:
        self._prompts.pop(stream, None)

    @abstractmethod
    def _prepare(self, listener: socket.socket, address: tuple[str, int]) -> None:
        """Binds the socket."""

    @abstractmethod
    def _receive(self, listener: socket.socket, now: float) -> None:
        """Takes what the peers have sent."""

    @abstractmethod
    def _send(self, stream: Stream, packet: Samples) -> None:
        """Sends 20 ms of a prompt."""

    @abstractmethod
    def _end_all(self, cause: str) -> None:
        """Drops every peer."""

    def _open(self) -> Future[socket.socket]:
        return at_once(self._listen)

    def _listen(self) -> socket.socket:
        listener = socket.socket(socket.AF_INET6 if ":" in self.source.address else socket.AF_INET, self._SOCKET_TYPE)
        try:
            listener.setblocking(False)
            self._prepare(listener, (self.source.address, self.source.port))
        except OSError:
            listener.close()
            raise
        self._working()
        return listener

    def _shut(self, device: socket.socket) -> None:
        device.close()

    def _lost(self) -> None:
        self._end_all("fault")

    def _serve(self, device: socket.socket, now: float) -> None:
        self._receive(device, now)
        for stream, prompt in tuple(self._prompts.items()):
            if prompt.finished(now):
                del self._prompts[stream]
                self._report(stream, Played())
            else:
                for packet in prompt.due(now):
                    self._send(stream, packet)

    def _admits(self, host: str) -> bool:
        if not self._networks:
            return True
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        if any(address in network for network in self._networks):
            return True
        self._blame(host, "it is not among the line's peers")
        return False

    def _blame(self, host: str, cause: str) -> None:
        """One fault stands for all bad peers until a good call comes, so that they cannot flood the reports."""
        if (None, "peer") not in self._faults:
            self._set_fault("peer", f"{self.source} refused {host}: {cause}")

    def _start_call(self, start: CallStart) -> Stream | None:
        if len(self._streams) >= self._max_calls:
            self._set_fault("call_limit", f"{self.source} refused a call: max_calls is {self._max_calls}")
            return None
        if not self.lines:
            return None
        line = next(iter(self.lines.values()))
        stream = Stream(line.name, line.side)
        self._streams.add(stream)
        self._set_fault("peer", None)
        self._report(stream, Opened(), start)
        return stream

    def _end_call(self, stream: Stream, end: CallEnd) -> None:
        self._streams.remove(stream)
        self.stop(stream)
        self._report(stream, end, Closed())
        self._set_fault("call_limit", None)
