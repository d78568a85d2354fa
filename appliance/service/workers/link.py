"""A worker's end of the socket to the control process. A thread reads it, and does the slow part of orders."""

from __future__ import annotations

import socket
from collections import deque
from contextlib import suppress

from appliance.service.workers.messages import ForStream, Plans, Serve, TellStanding, Unpacker, pack
from appliance.service.workers.serving import Prepared
from appliance.speech.decoder import Decoder
from appliance.speech.model_copy import ModelCopy
from firmware_iface.background import on_own_thread
from firmware_iface.board import Board
from firmware_iface.settings import SourceSettings
from firmware_iface.sources import open_board

_READ_BYTES = 1 << 16
_MOST_DESCRIPTORS = 253  # that Linux passes at once


class ControlLink:
    def __init__(self, control: socket.socket) -> None:
        self.commands: deque[Plans | Prepared | ForStream | TellStanding] = deque()
        self.unsent = bytearray()
        self._control = control
        self._unpacker = Unpacker()
        self._models: deque[ModelCopy] = deque()
        self._decoder: Decoder | None = None
        self._boards: dict[SourceSettings, Board] = {}

    def first_order(self) -> Prepared | None:
        """Waits for it; it stays among the commands. None if the control process has gone."""
        while self._receive():
            for command in self.commands:
                if isinstance(command, Prepared):
                    return command
        return None

    def start(self) -> None:
        """`reading` is done once the control process has gone, or an order could not be prepared."""
        self.reading = on_own_thread(self._receive_all)

    def send(self, message: object) -> None:
        self.unsent += pack(message)

    def flush(self) -> None:
        """Never waits: what the socket does not take stays in `unsent`."""
        try:
            del self.unsent[: self._control.send(self.unsent, socket.MSG_DONTWAIT)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent.clear()

    def _receive_all(self) -> None:
        while self._receive():
            pass

    def _receive(self) -> bool:
        data = b""
        with suppress(ConnectionError):
            data, descriptors, _, _ = socket.recv_fds(self._control, _READ_BYTES, _MOST_DESCRIPTORS)
            self._models += map(ModelCopy, descriptors)
        for command in self._unpacker.feed(data):
            self.commands.append(self._prepare(command) if isinstance(command, Serve) else command)
        return bool(data)

    def _prepare(self, order: Serve) -> Prepared:
        if order.new_model or not self._decoder:
            self._decoder = Decoder(self._models.popleft().load())
        sources = {line.source.fixed: line.source for line in order.lines.values()}
        self._boards = {fixed: self._boards.get(fixed) or open_board(source) for fixed, source in sources.items()}
        return Prepared(order, self._decoder, self._boards)
