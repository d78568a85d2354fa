"""The console on a Unix socket, which only the daemon's user and root can reach."""

from __future__ import annotations

import logging
import os
import select
import socket
import threading
from contextlib import suppress

from appliance.console.socket_address import FINISHED, JSON, SCRIPT, SOCKET_NAME, socket_address
from appliance.control.operation import Control
from appliance.errors import UserError

MAX_SESSIONS = 16

log = logging.getLogger(__name__)


class SocketServer:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._path = control.state_dir / SOCKET_NAME
        self._seats = threading.Semaphore(MAX_SESSIONS)
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)  # left by a crash: the reporter's lock shows that no daemon has it
            os.fchmod(self._listener.fileno(), 0o600)
            with socket_address(control.state_dir) as address:
                self._listener.bind(address)
            self._listener.listen()
        except OSError as error:
            log.warning("`tipring console` will not work: cannot make %s: %s", self._path, error.strerror)
        else:
            threading.Thread(target=self._accept, name="console socket", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
            self._path.unlink()
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while self._seats.acquire():
                connection = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(connection,), name="console", daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, UserError):  # UserError: the daemon is stopping
                _converse(connection, self._control)
        finally:
            self._seats.release()


def _converse(connection: socket.socket, control: Control) -> None:
    # The commands are slow to load, and most runs of the daemon see no console.
    from appliance.console.commands.table import command_table
    from appliance.console.keys import KeystrokeReader
    from appliance.console.session import TICK_SECONDS, Session

    table = command_table(control)
    output: list[str] = []
    caller = connection.recv(1)
    script = caller in (SCRIPT, JSON)
    reader = KeystrokeReader(in_runs=script)
    session = Session(table, output.append, script=script, as_json=caller == JSON)
    session.open()
    poller, more_input = select.poll(), True
    poller.register(connection, select.POLLIN)
    try:
        while True:
            if not (more_input or session.busy):
                session.end_input()
            if script and session.ended:
                output.append(FINISHED)
            if output:
                connection.sendall("".join(output).encode(), socket.MSG_NOSIGNAL)
                output.clear()
            if session.ended:
                return
            if not poller.poll(1000 * TICK_SECONDS if session.busy else None):
                session.tick()
            elif not more_input:
                return  # it has hung up altogether
            elif data := connection.recv(65536):
                session.feed(reader.feed(data))
            else:
                more_input = False
                poller.modify(connection, 0)
    finally:
        session.close()
