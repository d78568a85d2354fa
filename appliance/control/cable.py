"""Keeps whoever is on the console's serial port from cutting themselves off."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from appliance.errors import UserError
from appliance.reporting.outputs.serial import SerialSettings
from appliance.reporting.serial_link import same_port
from appliance.service.config import Config
from appliance.service.config.running import RunningConfig

TRIAL_SECONDS = 60

log = logging.getLogger(__name__)


class Cable(NamedTuple):
    port: str
    baud: int
    shared: bool  # reports use the port too

    def reaches(self, config: Config) -> bool:
        cable = cable_of(config)
        return cable is not None and (cable.port, cable.baud) == (self.port, self.baud)


def cable_of(config: Config) -> Cable | None:
    console, serial = config.console, config.reporting.output(SerialSettings)
    if console.port and serial and same_port(serial.port, console.port):
        return Cable(console.port, serial.baud, True)
    return Cable(console.port, console.baud, False) if console.port else None


class CableGuard:
    """A change of the port or its speed that came over the cable is undone, unless a command follows on the new one."""

    def __init__(self) -> None:
        self._undo: threading.Timer | None = None

    def note_use(self, cable: Cable | None, config: Config) -> None:
        if self._undo and cable and cable.reaches(config):
            self._undo.cancel()
            self._undo = None

    def check_current(self, cable: Cable | None, config: Config) -> None:
        """What was typed ahead on the old cable must not make the change last."""
        if cable and not cable.reaches(config):
            raise UserError("the console has moved; type that again where it is now")

    def check_change(self, cable: Cable | None, config: Config) -> None:
        if cable and not config.console.port:
            raise UserError("that would lock you out; only `tipring console`, on the box, can switch this port off")

    def watch(
        self, cable: Cable | None, before: Config, running: RunningConfig, run: Callable[[Callable[[], None]], None]
    ) -> None:
        def undo() -> None:
            if self._undo is timer and running.config is changed and running.unsaved:
                with suppress(UserError):
                    running.restore(before)
                    log.warning("nobody used the console's new port or speed, so it is back as it was")

        changed = running.config
        if cable and not cable.reaches(changed):
            timer = self._undo = threading.Timer(TRIAL_SECONDS, run, [undo])
            timer.daemon = True
            timer.start()
