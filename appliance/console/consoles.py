"""Runs the daemon's consoles, and moves the serial one when the config does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from appliance.console.socket_server import SocketServer
from appliance.control.operation import Control

if TYPE_CHECKING:
    from appliance.console.serial_console import SerialConsole


class Consoles:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._port: str | None = None
        self._serial: SerialConsole | None = None
        self._socket = SocketServer(control)
        self._move_to(control.config.console.port)
        control.running.listeners.append(lambda compiled: self._move_to(compiled.config.console.port))

    def close(self) -> None:
        self._move_to(None)
        self._socket.close()

    def _move_to(self, port: str | None) -> None:
        if port == self._port:
            return
        if self._serial:
            self._serial.stop()
        self._port, self._serial = port, None
        if port:
            from appliance.console.serial_console import SerialConsole  # with all commands, which are slow to load

            self._serial = SerialConsole(self._control)
