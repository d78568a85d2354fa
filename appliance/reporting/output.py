"""What all outputs share: a thread of their own, a place in the outbox, and trying again."""
# ruff: noqa: B027

from __future__ import annotations

import logging
import random
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from appliance.reporting.event_types import EventBody
from appliance.reporting.events import BOX, Event
from appliance.reporting.faults import Faults
from appliance.reporting.settings import ReportingSettings
from appliance.reporting.storage.outbox import Outbox

if TYPE_CHECKING:
    from appliance.reporting.serial_link import SerialLinks

BATCH = 100
MAX_PASSING = 2000  # events that are not stored and wait their turn
FIRST_DELAY_SECONDS = 0.5
STEADY_SECONDS = 30  # a connection that lasted this long starts the back-off afresh
HANDOVER_SECONDS = 10

log = logging.getLogger(__name__)


class OutputError(Exception):
    """The text names the cause, for a `fault`."""


class OutputHealth(NamedTuple):
    name: str
    target: str
    connected: bool
    waiting: int  # stored events that it has yet to deliver
    problem: str | None
    acknowledged: bool  # its receiver confirms each event, so what no longer waits is delivered, and not only sent
    state: str  # for people
    failures: int  # since it started
    held: bool = False  # the console has its port


class OutputContext(NamedTuple):
    name: str  # the start of its keys, and the kind of its fault
    target: str
    cursor: str
    reporting: ReportingSettings
    state_dir: Path
    outbox: Outbox
    faults: Faults
    serial_links: SerialLinks
    stamp: Callable[[EventBody], Event]  # makes an event that only this output sends


class Output(ABC):
    """Delivers the outbox's events in order, and those that are not stored in their place between them."""

    acknowledged = False
    longest_delay_seconds = 10.0

    def __init__(self, context: OutputContext) -> None:
        self.name = context.name
        self._target = context.target
        self._cursor = context.cursor
        self._outbox = context.outbox
        self._faults = context.faults
        self._passing: deque[tuple[int, Event]] = deque(maxlen=MAX_PASSING)  # each with the event that it follows
        self._news = threading.Event()
        self._ending = threading.Event()
        self._resume = threading.Event()  # ends the pause after a failure
        self._stopped = False
        self._failures = 0
        self._connected = False
        self._problem: str | None = None
        self._thread: threading.Thread | None = None

    @abstractmethod
    def _send(self, events: list[Event]) -> Iterator[Event]:
        """Yields the events, in order, as each is known to have left. Raises OutputError, as may the next two."""

    def _connect(self) -> None:
        """Runs at the start, and after each failure."""

    def _tend(self) -> None:
        """Runs after each wake(), before each batch, and at `_next_chore_at`."""

    def _next_chore_at(self) -> float | None:
        return None

    def _disconnect(self) -> None:
        """Runs at the end, and after each failure."""

    def follow(self, reporting: ReportingSettings) -> None:
        """Takes each config that is in force while it runs, the first included."""

    def start(self, predecessor: Output | None = None) -> None:
        self._thread = threading.Thread(target=self._run, args=(predecessor,), name=self.name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def retry_now(self) -> None:
        self._resume.set()

    def pass_on(self, event: Event, after: int) -> None:
        """Takes an event that is not stored. An output that is down never gets it."""
        if self._problem is None:
            self._passing.append((after, event))

    def finish(self) -> None:
        """Ends once everything is delivered, or at the next failure."""
        self._ending.set()
        self._resume.set()
        self.wake()

    def stop(self) -> None:
        """Ends soon, and leaves the rest in the outbox."""
        self._stopped = True
        self.finish()

    def join(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(max(0, seconds))

    def health(self) -> OutputHealth:
        waiting = self._outbox.waiting(self._cursor)
        connected, problem = self._connected, self._problem
        state = "down" if problem else "working" if connected else "connecting"
        return OutputHealth(
            self.name, self._target, connected, waiting, problem, self.acknowledged, state, self._failures
        )

    def _set_problem(self, problem: str | None) -> None:
        self._problem = problem
        self._failures += problem is not None
        if self._stopped:
            return
        if problem is None:
            self._faults.end(BOX, self.name)
        else:
            self._passing.clear()
            self._faults.begin(BOX, self.name, f"{self._target}: {problem}")

    def _run(self, predecessor: Output | None) -> None:
        if predecessor:
            predecessor.join(HANDOVER_SECONDS)
        delay = FIRST_DELAY_SECONDS
        while not self._stopped:
            self._resume.clear()
            last_try, began = self._ending.is_set(), time.monotonic()
            if self._serve() or last_try:
                return
            if self._worked_since(began):
                delay = FIRST_DELAY_SECONDS
            self._pause(delay * random.uniform(0.7, 1))  # so that many boxes do not return in step
            delay = min(2 * delay, self.longest_delay_seconds)

    def _worked_since(self, began: float) -> bool:
        return time.monotonic() - began > STEADY_SECONDS

    def _pause(self, seconds: float) -> None:
        self._resume.wait(seconds)

    def _serve(self) -> bool:
        """Whether it came to an orderly end."""
        try:
            self._connect()
            self._connected = True
            while not self._stopped:
                self._news.clear()
                ending = self._ending.is_set()
                self._tend()
                if not self._deliver_batch():
                    if ending:
                        break
                    chore_at = self._next_chore_at()
                    self._news.wait(None if chore_at is None else chore_at - time.monotonic())
        except OutputError as error:
            self._set_problem(str(error))
            return False
        except Exception:  # an output whose thread had died would lose events in silence
            log.exception("the %s output failed", self.name)
            self._set_problem("it failed unexpectedly; the journal has the details")
            return False
        finally:
            self._connected = False
            self._disconnect()
        return True

    def _deliver_batch(self) -> bool:
        """Whether there was anything to do."""
        cursor, last = self._outbox.cursor(self._cursor), self._outbox.last
        stored = self._outbox.read(cursor, BATCH)
        if not stored and cursor < last:  # the rest has been dropped
            self._outbox.move_cursor(self._cursor, cursor, last)
            return True
        batch = []
        for event in stored:
            batch += [*self._take_passing((event.seq or 0) - 1), event]
        batch += self._take_passing(cursor)
        for event in self._send(batch) if batch else ():
            if event.seq is not None:
                self._outbox.move_cursor(self._cursor, cursor, event.seq)
                cursor = event.seq
        if self._problem is not None:  # not before: a broker may take the login and refuse the events
            self._set_problem(None)
        return bool(batch)

    def _take_passing(self, through: int) -> list[Event]:
        events = []
        while self._passing and self._passing[0][0] <= through:
            events.append(self._passing.popleft()[1])
        return events
