"""The other end of the daemon's console socket."""

from __future__ import annotations

import os
import select
import socket
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from appliance.console.socket_address import FINISHED, JSON, SCRIPT, SOCKET_NAME, TERMINAL, socket_address
from appliance.errors import UserError

KEYBOARD, SCREEN = 0, 1


def connect(state_dir: Path) -> socket.socket | None:
    """None if no daemon is running there."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(state_dir) as address:
            connection.connect(address)
    except OSError as error:
        connection.close()
        if isinstance(error, PermissionError):
            raise UserError(f"{state_dir / SOCKET_NAME}: permission denied; try again with sudo") from error
        return None
    return connection


def run_script(connection: socket.socket, read: Callable[[], bytes], *, as_json: bool = False) -> Iterator[str]:
    """Sends what `read` gives until that is nothing, and yields the lines of the answers as they come."""

    def send() -> None:
        with suppress(OSError):  # the script has said exit
            last = JSON if as_json else SCRIPT
            connection.sendall(last)
            while data := read():
                connection.sendall(last := data)
            connection.sendall(b"" if last.endswith((b"\r", b"\n")) else b"\n")
            connection.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    with connection.makefile(encoding="utf-8") as answers, suppress(ConnectionResetError):
        for line in answers:
            if line == FINISHED:
                return
            yield line.removesuffix("\n")
    raise UserError("the daemon stopped before it had answered in full")


def run_terminal(connection: socket.socket) -> None:
    """The daemon does the echo and the editing, as it does on a serial port."""
    before = termios.tcgetattr(KEYBOARD)
    tty.setraw(KEYBOARD, termios.TCSANOW)
    try:
        connection.sendall(TERMINAL)
        with open(SCREEN, "wb", closefd=False) as screen, suppress(ConnectionError):
            while True:
                if KEYBOARD in select.select([KEYBOARD, connection.fileno()], [], [])[0]:
                    connection.sendall(data := os.read(KEYBOARD, 4096))
                else:
                    screen.write((data := connection.recv(65536)).replace(b"\n", b"\r\n"))
                    screen.flush()
                if not data:
                    return
    finally:
        termios.tcsetattr(KEYBOARD, termios.TCSADRAIN, before)
