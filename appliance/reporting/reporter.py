"""The one object that the rest of the daemon reports to."""

from __future__ import annotations

import fcntl
import json
import math
import os
import threading
import time
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from appliance.errors import UserError
from appliance.reporting.clock import Clock, uptime
from appliance.reporting.event_types import EVENT_TYPES, NO_CALL, CallFacts, ClockEvent, EventBody
from appliance.reporting.events import BOX, Event
from appliance.reporting.faults import Faults
from appliance.reporting.output import Output, OutputContext, OutputHealth
from appliance.reporting.serial_link import SerialLinks
from appliance.reporting.settings import OutboxSettings, ReportingSettings
from appliance.reporting.standard_output import STANDARD_OUTPUT, StandardOutput, goes_to_journal
from appliance.reporting.storage.outbox import MAX_IN_MEMORY, Outbox

CLOSE_SECONDS = 4.0
SAVE_SECONDS = 1.0  # how often the outputs' progress is written down; a crash repeats at most this much
STALL_SECONDS = 60
KEEP_ALL = OutboxSettings(max_events=2**62, keep_days=math.inf)


class Health(NamedTuple):
    working: bool  # events are being taken in; if not, the daemon should not feed its watchdog
    outputs: list[OutputHealth]
    last_seq: int
    dropped: int  # events that were lost to a full or damaged outbox, ever
    time_uncertain: bool
    events: dict[str, dict[str, int]]  # stored since the start, by line and type


class _Report(NamedTuple):
    type: str
    line: str
    fields: Mapping[str, Any]
    uptime: float


class _Wanted(NamedTuple):
    version: object
    make: Callable[[], Output]


class Reporter:
    """Commits events to the outbox, then delivers them to every output, each on a thread of its own.

        reporter = Reporter(settings, state_dir, stdout="json")
        reporter.emit("reception", PhraseEvent("operator", 0.9, 1.0, 1.6), CallFacts(caller="5550123"))
        reporter.faults.begin("reception", "device", "the card is unplugged")  # logs it too
        reporter.faults.end("reception", "device")
        reporter.close()

    Every method is safe from any thread, and only flush and close wait. A broken broker, port or disk is a `fault`
    on the line BOX, never an exception. It has threads and holds a lock, so start processes by exec, not by fork.
    """

    def __init__(
        self, settings: ReportingSettings, state_dir: Path, stdout: Literal["json", "text"] | None = None
    ) -> None:
        """Raises UserError if another daemon uses the folder. Text is left out where it would land in the journal."""
        self._resources = ExitStack()
        self._claim(state_dir)
        self._reports: deque[_Report | threading.Event] = deque()
        self._news = threading.Event()
        self._closing = False
        self._alive_at = time.monotonic()
        self._listeners: list[Callable[[Event], None]] = []
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._clock = Clock()
        self.faults = Faults(self.emit)
        self.serial_links = SerialLinks()
        self._outbox = Outbox(
            state_dir, KEEP_ALL if settings.provisional else settings.outbox, self._clock, self.faults
        )
        self._state_dir = state_dir
        self._stdout = None if stdout == "text" and goes_to_journal(STANDARD_OUTPUT) else stdout
        self._configure_lock = threading.Lock()
        self._outputs: dict[str, Output] = {}
        self._versions: dict[str, object] = {}
        self.configure(settings)
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)
        self._thread.start()

    def emit(self, line: str, body: EventBody, call: CallFacts = NO_CALL) -> None:
        """Adds `id`, `time` and `seq`; a `status` gains `faults`. No value may be NaN or infinite."""
        fields = call.fields() | body.fields()
        json.dumps(fields, allow_nan=False)  # so that a mistake is raised where it was made
        if len(self._reports) < 5 * MAX_IN_MEMORY:
            self._reports.append(_Report(body.type, line, fields, uptime()))
        else:
            self._outbox.dropped += 1
        self._news.set()

    @property
    def notes(self) -> dict[str, int]:
        """They are stored with the next commit, and outlast a restart."""
        return self._outbox.notes

    def events_after(self, seq: int, count: int) -> list[Event]:
        """Of those that are stored, oldest first. This reads the disk."""
        return self._outbox.read(seq, count)

    def configure(self, settings: ReportingSettings) -> None:
        """Takes effect at once. An output whose settings changed keeps its backlog; the others are not disturbed."""
        wanted = dict(self._wanted(settings))
        with self._configure_lock:
            self._outbox.use_cursors(wanted, keep_others=settings.provisional)
            self._outbox.settings = KEEP_ALL if settings.provisional else settings.outbox
            old, before = self._outputs, self._versions
            self._versions = {cursor: each.version for cursor, each in wanted.items()}
            kept = {cursor: old[cursor] for cursor in old if self._versions.get(cursor) == before[cursor]}
            self._outputs = {cursor: kept.get(cursor) or each.make() for cursor, each in wanted.items()}
            for cursor in old.keys() - kept.keys():
                old[cursor].stop()
                self.faults.end(BOX, old[cursor].name)
            for cursor, output in self._outputs.items():
                output.follow(settings)
                if cursor not in kept:
                    output.start(old.get(cursor))
        self.retry_now()

    def retry_now(self) -> None:
        """Outputs that have failed need not wait out their back-off."""
        for output in self._outputs.values():
            output.retry_now()

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """The listener gets each event once it is committed, and must not block. Returns how to unsubscribe."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def history(self, count: int) -> list[Event]:
        """The latest stored events, oldest first. This reads the disk."""
        return self.events_after(max(0, self._outbox.last - count), count)

    def health(self) -> Health:
        working = self._thread.is_alive() and time.monotonic() - self._alive_at < STALL_SECONDS
        outputs = [output.health() for output in self._outputs.values()]
        events = {line: dict(counts) for line, counts in self._counts.copy().items()}
        return Health(working, outputs, self._outbox.last, self._outbox.dropped, self._clock.uncertain, events)

    def flush(self, seconds: float) -> bool:
        """Waits until everything reported so far is in the outbox, and says whether it is."""
        committed = threading.Event()
        self._reports.append(committed)
        self._news.set()
        return committed.wait(seconds)

    def close(self, seconds: float = CLOSE_SECONDS) -> None:
        """Gives working outputs this long to deliver everything. The rest waits in the outbox for the next run."""
        deadline = time.monotonic() + seconds
        self.flush(seconds)
        outputs = self._outputs.values()
        for output in outputs:
            output.finish()
        for output in outputs:
            output.join(deadline - time.monotonic())
            output.stop()
        self._closing = True
        self._news.set()
        self._thread.join(CLOSE_SECONDS)
        self._resources.close()

    def _claim(self, state_dir: Path) -> None:
        with suppress(OSError):  # the outbox reports a folder that cannot be used
            state_dir.mkdir(parents=True, exist_ok=True)
            folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(folder)
                raise UserError(f"{state_dir}: another tipring daemon is using this state_dir") from None
            self._resources.callback(os.close, folder)

    def _wanted(self, reporting: ReportingSettings) -> Iterator[tuple[str, _Wanted]]:
        """By the name of each one's cursor."""
        shared = (reporting, self._state_dir, self._outbox, self.faults, self.serial_links, self._event_now)
        if self._stdout:
            context = OutputContext(self._stdout, "standard output", self._stdout, *shared)
            yield self._stdout, _Wanted(self._stdout, partial(StandardOutput, context))
        seen: Counter[str] = Counter()
        for name, settings in reporting.named_outputs().items():
            cursor = settings.table
            if settings.many:
                seen[receiver := f"{cursor}/{settings.receiver()}"] += 1
                cursor = f"{receiver}.{seen[receiver]}"
            context = OutputContext(name, settings.target(name), cursor, *shared)
            yield cursor, _Wanted((name, settings.version(reporting)), partial(settings.make_output, context))

    def _event_now(self, body: EventBody) -> Event:
        return self._stamp(_Report(body.type, BOX, body.fields(), uptime()))

    def _stamp(self, report: _Report) -> Event:
        clock, fields = self._clock, report.fields
        if report.type == "status":
            fields = {"faults": [fault.kind for fault in self.faults.active(report.line)], **fields}
        moment, correctable = clock.boot_time + report.uptime, None if clock.trusted else report.uptime
        return Event(str(uuid.uuid4()), report.type, report.line, fields, moment, clock.uncertain, correctable)

    def _run(self) -> None:
        while not self._closing:
            self._news.wait(SAVE_SECONDS)
            self._news.clear()
            self._alive_at = time.monotonic()
            self._watch_clock()
            self.faults.tell_of_lasting()
            self._take_in()
        self._take_in()
        self._outbox.close()

    def _watch_clock(self) -> None:
        step = self._clock.check()
        if step is not None:
            self._outbox.correct_times()
            self.emit(BOX, ClockEvent(round(step, 3), self._outbox.last))

    def _take_in(self) -> None:
        """Whatever gathered during the last commit shares the next one."""
        batch = [self._reports.popleft() for _ in range(len(self._reports))]
        events = [self._stamp(report) for report in batch if isinstance(report, _Report)]
        stored = self._outbox.add([event for event in events if EVENT_TYPES[event.type].stored])
        numbered, after = iter(stored), self._outbox.last - len(stored)
        outputs = self._outputs.values()
        for event in events:
            if not EVENT_TYPES[event.type].stored:
                for output in outputs:
                    output.pass_on(event, after)
            else:
                event, after = next(numbered), after + 1
                self._counts[event.line][event.type] += 1
            for listener in self._listeners.copy():
                listener(event)
        for cursor, output in self._outputs.items():
            if events or self._outbox.waiting(cursor):
                output.wake()
        for marker in batch:
            if isinstance(marker, threading.Event):
                marker.set()
