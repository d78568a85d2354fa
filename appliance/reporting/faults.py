"""What is wrong now, and what was wrong lately."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from appliance.reporting.event_types import FaultEvent, LastingFaultEvent
from appliance.reporting.events import BOX, printable

RECENT_FAULTS = 100
LASTING_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass
class Fault:
    line: str
    kind: str
    message: str
    began: float  # time.monotonic()
    ended: float | None = None
    lasting: bool = False


class Faults:
    """Logs each fault and makes it a `fault` event, once when it begins and once when it is over.

    Safe from any thread. Messages go to the journal, so they must hold no phrase, key, number or secret.
    """

    def __init__(self, report: Callable[[str, FaultEvent], None]) -> None:
        self._report = report
        self._lock = threading.Lock()
        self._active: dict[tuple[str, str], Fault] = {}
        self._recent: deque[Fault] = deque(maxlen=RECENT_FAULTS)

    def begin(self, line: str, kind: str, message: str) -> None:
        """While a fault of this kind lasts on this line, another call only updates its message."""
        with self._lock:
            if fault := self._active.get((line, kind)):
                fault.message = message
                return
            fault = self._active[line, kind] = Fault(line, kind, message, time.monotonic())
            self._recent.append(fault)
            self._report(line, FaultEvent(kind, message, active=True))
        _log(logging.WARNING, fault, message)

    def end(self, line: str, kind: str) -> None:
        """Does nothing if there is no such fault."""
        with self._lock:
            fault = self._active.pop((line, kind), None)
            if fault is None:
                return
            fault.ended = time.monotonic()
            self._report(line, FaultEvent(kind, fault.message, active=False))
            if fault.lasting:
                self._report(line, LastingFaultEvent(kind, fault.message, active=False))
        _log(logging.INFO, fault, f"fault over: {fault.message}")

    def tell_of_lasting(self) -> None:
        """To be called every second or so."""
        with self._lock:
            for fault in self._active.values():
                if not fault.lasting and time.monotonic() - fault.began >= LASTING_SECONDS:
                    fault.lasting = True
                    self._report(fault.line, LastingFaultEvent(fault.kind, fault.message, active=True))

    def active(self, line: str | None = None) -> list[Fault]:
        with self._lock:
            return [fault for fault in self._active.values() if line in (None, fault.line)]

    def recent(self) -> list[Fault]:
        """Oldest first; a fault that still lasts is never left out."""
        with self._lock:
            faults = [*self._active.values(), *(fault for fault in self._recent if fault.ended is not None)]
        return sorted(faults, key=lambda fault: fault.began)


def _log(level: int, fault: Fault, message: str) -> None:
    text = message if fault.line == BOX else f"{fault.line}: {message}"
    log.log(level, "%s", printable(text), extra={"TIPRING_LINE": fault.line, "TIPRING_FAULT": fault.kind})
