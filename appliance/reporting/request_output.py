"""What the outputs share that send only chosen events, each in a request that the receiver may refuse."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from pathlib import Path
from time import monotonic, time
from typing import Any

from appliance.reporting.event_types import EVENT_TYPES, ReplayEvent
from appliance.reporting.events import BOX, Event
from appliance.reporting.output import Output, OutputContext, OutputError, OutputHealth
from appliance.reporting.settings import OutputSettings
from firmware_iface.setting import listed, setting

EVERY_EVENT = "*"
DEFAULT_EVENTS = ("alert", "message", "lasting_fault")
SCAN_BATCH = 500
PATIENT_TRIES = 8  # about a minute and a half
LONGEST_ASKED_DELAY_SECONDS = 3600
LOOK_SECONDS = 0.25
BUSY = (408, 425, 429, 502, 503, 504)


def url_setting(help: str) -> Any:
    return setting(help, secret=True, longest=4000, tidy=lambda url: url.strip() if isinstance(url, str) else url)


@dataclass(frozen=True)
class RequestSettings(OutputSettings):
    url: str
    events: tuple[str, ...] = setting(
        "The types of event that it gets.",
        DEFAULT_EVENTS,
        choices=(*(name for name in EVENT_TYPES if name != ReplayEvent.type), EVERY_EVENT),
        tidy=listed,
    )
    ca_file: Path | None = setting("The authority that signed the server's certificate.", None, unset="the system's")

    def receiver(self) -> str:
        return hashlib.sha256(self.url.encode()).hexdigest()[:8]


class Blame(Enum):
    """What a failure says about the event."""

    RECEIVER = auto()  # nothing: it is away or busy
    UNCLEAR = auto()  # it may be broken, or this event may break it
    EITHER = auto()  # it refuses this event, or all, as with a wrong token
    EVENT = auto()  # it refuses this event for good


class RefusalError(OutputError):
    def __init__(self, text: str, blame: Blame, asked_delay: float = 0) -> None:
        super().__init__(text)
        self.blame = blame
        self.asked_delay = min(asked_delay, LONGEST_ASKED_DELAY_SECONDS)


def http_refusal(status: int, retry_after: str | None, table: str) -> RefusalError:
    """The server's own words are left out, as they may quote the address."""
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    text, delay = f"it answers {status}{phrase}", _asked_delay(retry_after or "")
    if status in BUSY:
        return RefusalError(text, Blame.RECEIVER, delay)
    if status < 400:
        return RefusalError(f"{text}; put the address that it has moved to in {table}.url", Blame.RECEIVER)
    if status < 500:
        return RefusalError(f"{text}; check the address and the token in {table}.url", Blame.EITHER)
    return RefusalError(text, Blame.UNCLEAR, delay)


def _asked_delay(retry_after: str) -> float:
    """It may be seconds or a date."""
    from email.utils import parsedate_to_datetime

    if retry_after.isdecimal():
        return int(retry_after[:9])
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time(), 0)
    return 0


class RequestOutput(Output):
    """A receiver that refuses all events must lose none, and one that refuses a single event must get the rest.

    Where the answer does not tell which it is, a later event is tried. If that is taken, and the first is then refused
    once more, it is given up.
    """

    acknowledged = True
    longest_delay_seconds = 30.0

    def __init__(self, settings: RequestSettings, context: OutputContext) -> None:
        super().__init__(context)
        self._types = settings.events
        self._queue: deque[int] = deque()  # the numbers of the chosen events, up to `_scanned`
        self._scanned = self._known_cursor = -1
        self._tries = 0  # at the first of the queue
        self._refused: set[int] = set()  # later ones that were tried since,
        self._ahead: set[int] = set()  # and those that were taken
        self._failure: RefusalError | None = None
        self._given_up: str | None = None
        self._taken_at = 0.0

    @abstractmethod
    def _post(self, event: Event) -> None:
        """Raises RefusalError."""

    def _rest(self) -> None:
        """Nothing waits, so whatever was held for sending can go."""
        self._disconnect()

    def pass_on(self, event: Event, after: int) -> None:
        if self._is_chosen(event):
            super().pass_on(event, after)

    def health(self) -> OutputHealth:
        waiting = len(self._queue) - len(self._ahead) + self._outbox.last - self._scanned
        health = super().health()
        if not health.problem and self._given_up:
            health = health._replace(problem=self._given_up, state="refused the last event")
        elif health.state == "working" and not self._taken_at:
            health = health._replace(state="not tried yet (type test)")
        return health._replace(waiting=max(0, min(waiting, health.waiting)))

    def _send(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            self._post(event)
            yield event

    def _is_chosen(self, event: Event) -> bool:
        if event.line == BOX and event.fields.get("fault") == self.name:
            return False  # it would be stale, and the refusal of one would make another
        is_test = event.type == "alert" and event.fields.get("test", False)
        return is_test or event.type in self._types or EVERY_EVENT in self._types

    def _scan(self) -> None:
        cursor, last = self._outbox.cursor(self._cursor), self._outbox.last
        if cursor != self._known_cursor:  # at the start, and when a disk comes back with older events
            self._queue, self._ahead, self._scanned = deque(), set(), cursor
        while events := self._outbox.read(self._scanned, SCAN_BATCH):
            self._queue.extend(event.seq or 0 for event in events if self._is_chosen(event))
            self._scanned = events[-1].seq or 0
        self._scanned = max(self._scanned, last)
        self._known_cursor = self._queue[0] - 1 if self._queue else self._scanned
        self._outbox.move_cursor(self._cursor, cursor, self._known_cursor)

    def _deliver_batch(self) -> bool:
        self._scan()
        self._failure = None
        if passing := self._take_passing(self._known_cursor):
            list(self._send(passing))
        if not self._queue:
            self._rest()
            if not self._given_up:
                self._set_problem(None)
            return False
        if self._deliver(self._queue[0]):
            self._ahead.discard(self._queue.popleft())
            self._tries = 0
            self._scan()
        return True

    def _deliver(self, seq: int) -> bool:
        """Whether the event is done with."""
        if seq in self._ahead or not (event := self._event(seq)):
            return True
        try:
            self._post(event)
        except RefusalError as refusal:
            self._failure, self._tries = refusal, self._tries + 1
            if refusal.blame is Blame.EVENT or (self._in_doubt() and self._ahead):
                self._give_up(event, refusal)
                return True
            if self._in_doubt() and self._takes_a_later_one():
                return False
            raise
        self._refused.clear()
        self._taken_at = monotonic()
        self._given_up = None
        self._set_problem(None)
        return True

    def _in_doubt(self) -> bool:
        blame = self._failure and self._failure.blame
        return blame is Blame.EITHER or (blame is Blame.UNCLEAR and (self._tries >= PATIENT_TRIES or bool(self._ahead)))

    def _untried(self) -> int | None:
        return next((seq for seq in self._queue if seq != self._queue[0] and seq not in self._refused), None)

    def _takes_a_later_one(self) -> bool:
        if (seq := self._untried()) is None:
            return False
        self._refused.add(seq)
        if not (event := self._event(seq)):
            return False
        try:
            self._post(event)
        except RefusalError as refusal:
            if refusal.blame is Blame.RECEIVER:
                self._refused.remove(seq)
            return False
        self._ahead.add(seq)
        self._taken_at = monotonic()
        return True

    def _give_up(self, event: Event, refusal: RefusalError) -> None:
        self._given_up = f"event {event.seq} was refused for good, and is passed over: {refusal}"
        self._problem, self._failures = None, self._failures + 1
        self._faults.end(BOX, self.name)  # so that each is told
        self._faults.begin(BOX, self.name, f"{self._target}: {self._given_up}")
        if self._ahead:  # it is known to work
            self._given_up = None

    def _event(self, seq: int) -> Event | None:
        """It is read only now, as its time may have been put right. None if a full outbox has dropped it."""
        return next((event for event in self._outbox.read(seq - 1, 1) if event.seq == seq), None)

    def _worked_since(self, began: float) -> bool:
        return self._taken_at > began

    def _pause(self, seconds: float) -> None:
        """A new event ends it, if that could show whether the first is to blame."""
        until = monotonic() + max(seconds, self._failure.asked_delay if self._failure else 0)
        awaits_evidence = self._in_doubt() and self._untried() is None
        while (left := until - monotonic()) > 0 and not self._resume.wait(min(left, LOOK_SECONDS)):
            waiting = len(self._queue)
            self._scan()
            if awaits_evidence and len(self._queue) > waiting:
                return
