"""A board whose peers all come to one port."""

import socket
from abc import abstractmethod
from concurrent.futures import Future
from typing import ClassVar

from firmware_iface.addresses import family_of
from firmware_iface.background import at_once
from firmware_iface.network.paced_board import PacedBoard


class ListeningBoard(PacedBoard):
    _SOCKET_TYPE: ClassVar[socket.SocketKind]

    @abstractmethod
    def _prepare(self, listener: socket.socket, address: tuple[str, int]) -> None:
        """Binds the socket."""

    def _open(self) -> Future[socket.socket]:
        return at_once(self._listen)

    def _listen(self) -> socket.socket:
        listener = socket.socket(family_of(self.source.address), self._SOCKET_TYPE)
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
