"""What all outputs share: a thread of their own, a place in the outbox, and trying again."""

from __future__ import annotations

import logging
import random
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from appliance.reporting.events import BOX, Event
from appliance.reporting.faults import Faults
from appliance.reporting.storage.outbox import Outbox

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
    held: bool = False  # the console has its port


class Output(ABC):
    """Delivers the outbox's events in order, and those that are not stored in their place between them."""

    longest_delay_seconds = 10.0

    def __init__(self, name: str, target: str, outbox: Outbox, faults: Faults) -> None:
        self.name = name
        self._target = target
        self._outbox = outbox
        self._faults = faults
        self._passing: deque[tuple[int, Event]] = deque(maxlen=MAX_PASSING)  # each with the event that it follows
        self._news = threading.Event()
        self._ending = threading.Event()
        self._stopped = False
        self._connected = False
        self._problem: str | None = None
        self._thread: threading.Thread | None = None

    @abstractmethod
    def _connect(self) -> None:
        """Like the next two, raises OutputError if the output does not work."""

    @abstractmethod
    def _send(self, events: list[Event]) -> Iterator[Event]:
        """Yields the events, in order, as each is known to have left."""

    @abstractmethod
    def _tend(self) -> None:
        """Runs after each wake(), and before each batch."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def start(self, predecessor: Output | None = None) -> None:
        self._thread = threading.Thread(target=self._run, args=(predecessor,), name=self.name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def pass_on(self, event: Event, after: int) -> None:
        """Takes an event that is not stored. An output that is down never gets it."""
        if self._problem is None:
            self._passing.append((after, event))

    def finish(self) -> None:
        """Ends once everything is delivered, or at the next failure."""
        self._ending.set()
        self.wake()

    def stop(self) -> None:
        """Ends soon, and leaves the rest in the outbox."""
        self._stopped = True
        self.finish()

    def join(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(max(0, seconds))

    def health(self) -> OutputHealth:
        return OutputHealth(self.name, self._target, self._connected, self._outbox.waiting(self.name), self._problem)

    def _set_problem(self, problem: str | None) -> None:
        self._problem = problem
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
            last_try, began = self._ending.is_set(), time.monotonic()
            if self._serve() or last_try:
                return
            if time.monotonic() - began > STEADY_SECONDS:
                delay = FIRST_DELAY_SECONDS
            self._ending.wait(delay * random.uniform(0.7, 1))  # so that many boxes do not return in step
            delay = min(2 * delay, self.longest_delay_seconds)

    def _serve(self) -> bool:
        """Whether it came to an orderly end."""
        try:
            self._connect()
            self._connected = True
            while not self._stopped:
                self._news.clear()
                ending = self._ending.is_set()
                self._tend()
                delivered = self._deliver_batch()
                if self._problem is not None:  # not before: a broker may take the login and refuse the events
                    self._set_problem(None)
                if not delivered:
                    if ending:
                        break
                    self._news.wait()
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
        cursor, last = self._outbox.cursor(self.name), self._outbox.last
        stored = self._outbox.read(cursor, BATCH)
        if not stored and cursor < last:  # the rest has been dropped
            self._outbox.move_cursor(self.name, cursor, last)
            return True
        batch = []
        for event in stored:
            batch += [*self._take_passing((event.seq or 0) - 1), event]
        batch += self._take_passing(cursor)
        for event in self._send(batch) if batch else ():
            if event.seq is not None:
                self._outbox.move_cursor(self.name, cursor, event.seq)
                cursor = event.seq
        return bool(batch)

    def _take_passing(self, through: int) -> list[Event]:
        events = []
        while self._passing and self._passing[0][0] <= through:
            events.append(self._passing.popleft()[1])
        return events
