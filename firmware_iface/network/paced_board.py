"""What the boards that take many calls in packets share: who may call and how many, and each call's pacer."""

import ipaddress
import socket
from abc import abstractmethod
from collections import deque

from firmware_iface.audio import Samples
from firmware_iface.device_board import DeviceBoard
from firmware_iface.events import CallEnd, CallStart, Closed, Opened, Played, Stream
from firmware_iface.network.pacer import Pacer
from firmware_iface.prompt import PacedPrompt
from firmware_iface.settings import DEFAULT_MAX_CALLS, SourceSettings

_FAULT_SECONDS = 2.0  # at least, so that a row of refused peers is one fault
_OPENINGS_PER_POLL = 4  # as each clears a decoder's memory


class PacedBoard(DeviceBoard[socket.socket]):
    """It has one line, with a stream for each call. A subclass gives what it receives to the stream's pacer."""

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self.set_source(source)
        self._pacers: dict[Stream, Pacer] = {}
        """Of the calls that are under way."""
        self._waiting: deque[tuple[Stream, Pacer]] = deque()
        """Calls, over or not, that wait for a decoder: for their turn, or for one that is over to give up its own."""
        self._openings_left = 0
        self._heard: dict[Stream, Pacer] = {}
        self._draining: list[Stream] = []
        self._prompts: dict[Stream, PacedPrompt] = {}
        self._refused_at = self._blamed_at = self._started_at = float("-inf")

    def set_source(self, source: SourceSettings) -> None:
        super().set_source(source)
        self._networks = [ipaddress.ip_network(peer) for peer in source.peers]
        self._max_calls = source.max_calls or DEFAULT_MAX_CALLS

    def remove_line(self, name: str) -> None:
        super().remove_line(name)
        self._end_all("line removed")
        self._waiting.clear()

    def play(self, stream: Stream, prompt: Samples) -> None:
        if stream in self._heard:
            self._prompts[stream] = PacedPrompt(prompt)

    def stop(self, stream: Stream) -> None:
        self._prompts.pop(stream, None)

    @abstractmethod
    def _receive(self, device: socket.socket, now: float) -> None:
        """Takes what the peers have sent."""

    @abstractmethod
    def _send(self, stream: Stream, packet: Samples) -> None:
        """Sends 20 ms of a prompt."""

    @abstractmethod
    def _end_all(self, cause: str) -> None:
        """Drops every peer."""

    def _lost(self) -> None:
        self._end_all("fault")

    def _serve(self, device: socket.socket, now: float) -> None:
        if self._draining:
            self._draining = [stream for stream in self._draining if stream.in_use]
        self._openings_left = _OPENINGS_PER_POLL
        self._open_waiting(now)
        self._receive(device, now)
        ready = self._arrival(now)
        for stream, pacer in self._heard.items():
            for event in pacer.take(now, ready):
                self._reports.append((stream, event))
        if self._faults:
            self._clear_old_faults(now)
        for stream, prompt in tuple(self._prompts.items()):
            if prompt.finished(now):
                del self._prompts[stream]
                self._report(stream, Played())
            else:
                for packet in prompt.due(now):
                    self._send(stream, packet)

    def _is_named(self, host: str) -> bool:
        address = ipaddress.ip_address(host.removeprefix("::ffff:"))
        return any(address in network for network in self._networks)

    def _admits(self, host: str) -> bool:
        if not self._networks or self._is_named(host):
            return True
        self._blame(host, "it is not among the line's peers")
        return False

    def _blame(self, host: str, cause: str) -> None:
        self._blame_peers(f"refused {host}: {cause}")

    def _blame_peers(self, message: str) -> None:
        """One fault stands for all bad peers until a good call comes, so that they cannot flood the reports."""
        if self._polled - self._blamed_at > _FAULT_SECONDS or (None, "peer") not in self._faults:
            self._set_fault("peer", f"{self.source} {message}")
        self._blamed_at = self._polled

    def _clear_old_faults(self, now: float) -> None:
        if self._started_at > self._blamed_at and now - self._blamed_at > _FAULT_SECONDS:
            self._set_fault("peer", None)
        if now - self._refused_at > _FAULT_SECONDS and len(self._heard) + len(self._waiting) < self._max_calls:
            self._set_fault("call_limit", None)

    def _has_room(self, now: float) -> bool:
        """Ask only for a call that is refused if there is none."""
        if len(self._heard) + len(self._waiting) < self._max_calls:
            return bool(self.lines)
        self._note_full(now)
        return False

    def _note_full(self, now: float) -> None:
        self._refused_at = now
        self._set_fault("call_limit", f"{self.source} refused a call: max_calls is {self._max_calls}")

    def _start_call(self, start: CallStart, now: float, side: str | None = None) -> Stream | None:
        """A source that knows the `side` also knows the very moment at which its call starts."""
        if not self._has_room(now):
            return None
        line = next(iter(self.lines.values()))
        stream = Stream(line.name, side or line.side)
        pacer = self._pacers[stream] = Pacer(stream, now, starts_now=side is not None)
        pacer.signal(Opened())
        pacer.signal(start)
        self._waiting.append((stream, pacer))
        self._started_at = now
        self._open_waiting(now)
        return stream

    def _open_waiting(self, now: float) -> None:
        while self._waiting and self._openings_left and len(self._heard) + len(self._draining) < self._max_calls:
            self._openings_left -= 1
            stream, pacer = self._waiting.popleft()
            if stream in self._pacers:
                self._heard[stream] = pacer
            else:
                self._close(stream, pacer, now)

    def _end_call(self, stream: Stream, end: CallEnd, now: float) -> None:
        pacer = self._pacers.pop(stream)
        pacer.finish(now, ends_now=not end.inferred)
        pacer.signal(end)
        self.stop(stream)
        if self._heard.pop(stream, None):
            self._close(stream, pacer, now)

    def _close(self, stream: Stream, pacer: Pacer, now: float) -> None:
        self._report(stream, *pacer.take(now, self._arrival(now)), Closed())
        self._draining.append(stream)
