"""The console on a serial port, which it may share with the reports."""

from __future__ import annotations

import logging
import queue
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from appliance.console.commands.table import command_table
from appliance.console.port_console import PortConsole, PortPolicy
from appliance.console.session import TICK_SECONDS
from appliance.control.cable import cable_of
from appliance.control.operation import Control
from appliance.password import check_password
from appliance.reporting.events import BOX
from appliance.reporting.output import OutputError

IDLE_TICK_SECONDS = 0.5
STUCK_SECONDS = 3
MAX_UNREAD_PIECES = 4096
NOT_UTF8 = b"\xff"

log = logging.getLogger(__name__)


class SerialConsole:
    def __init__(self, control: Control) -> None:
        cable = cable_of(control.config)
        assert cable
        self._cable = cable
        self._control = replace(control, cable=cable)
        self._reporter = control.reporter
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output: list[str] = []
        self._overrun = self._stuck = self._stopped = False
        self._opening = 0
        self._console = PortConsole(command_table(self._control), self._policy, self._output.append, self._hold)
        self._link = self._reporter.serial_links.attach(self, cable.port, cable.baud, overrule_baud=False)
        threading.Thread(target=self._run, name="serial console", daemon=True).start()

    def stop(self) -> None:
        """Does not wait, as the command that moves the console runs on its thread."""
        self._stopped = True
        self._reporter.faults.end(BOX, "console")
        self._input.put(b"")

    def received(self, data: bytes) -> None:
        overrun, self._overrun = self._overrun, self._input.qsize() > MAX_UNREAD_PIECES
        if not self._overrun:
            self._input.put(NOT_UTF8 * overrun + data)  # so that a line with a hole in it is refused

    def link_changed(self) -> None:
        self._input.put(b"")

    def _policy(self) -> PortPolicy:
        settings = self._control.config.console
        check = partial(check_password, settings.password_hash) if settings.password_hash else None
        return PortPolicy(self._cable.shared, settings.idle_seconds, check)

    def _run(self) -> None:
        tick_at = 0.0
        while not self._stopped:
            data = b""
            with suppress(queue.Empty):
                data = self._input.get(timeout=TICK_SECONDS if self._console.busy else IDLE_TICK_SECONDS)
            self._follow_link()
            try:
                if data:
                    self._console.feed(data)
                if time.monotonic() >= tick_at:
                    tick_at = time.monotonic() + TICK_SECONDS
                    self._console.tick()
            except Exception:  # this thread is the only way into a box with no screen
                log.exception("the serial console failed")
                self._console.close()
            self._flush()
            self._follow_config()
        self._console.close()
        self._reporter.serial_links.detach(self, self._link)

    def _follow_config(self) -> None:
        cable = cable_of(self._control.config)
        if cable and cable.port == self._cable.port:
            while cable.baud != self._cable.baud and not self._input.empty():
                self._input.get()  # it was sent at the old speed, so it proves nothing of the new
            self._cable = self._control.cable = cable

    def _follow_link(self) -> None:
        link, shared = self._link, self._cable.shared
        if link.problem and not shared and not self._stopped:  # the reports tell of a port that they share
            self._reporter.faults.begin(BOX, "console", f"console port {self._cable.port}: {link.problem}")
        elif not self._stopped:
            self._reporter.faults.end(BOX, "console")
        if not shared:
            link.baud = self._cable.baud
        if link.openings != self._opening:
            self._opening = link.openings
            self._console.close()  # whoever plugs in next must give the password again
            if not shared:
                self._output[:] = ["\ntipring is running. Press Enter for the console.\n"]

    def _hold(self, held: bool) -> None:
        self._flush()
        self._link.hold(held)

    def _flush(self) -> None:
        """What a port will not take is dropped: nobody is reading it."""
        data = "".join(self._output).replace("\n", "\r\n").encode()
        self._output.clear()
        if data:
            with suppress(OutputError):
                self._stuck = not self._link.write(data, lambda seconds: seconds < STUCK_SECONDS and not self._stuck)
