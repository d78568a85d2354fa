"""How the box is doing."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Generator
from datetime import UTC, datetime
from typing import NamedTuple

from appliance.control.checkup.box import LISTEN_SECONDS
from appliance.control.checkup.finding import Finding, count_problems
from appliance.control.checkup.running import examine_running
from appliance.control.operation import Control, lasting, operation
from appliance.errors import UserError
from appliance.reporting.event_types import AlertEvent, PhraseEvent
from appliance.reporting.events import BOX, Event
from appliance.reporting.faults import Fault
from appliance.reporting.output import OutputHealth
from appliance.service.workers.line import LineStatus

TEST_PHRASE = "tipring test"
TEST_SECONDS = 15
MAX_EVENTS = 1000


class FaultState(NamedTuple):
    line: str
    fault: str
    message: str
    began: datetime
    lasted: float | None  # seconds; None while it is there


class BoxStatus(NamedTuple):
    name: str
    time: datetime
    time_uncertain: bool
    lines: list[LineStatus]
    phrases: dict[str, int]  # how many each line listens for
    outputs: list[OutputHealth]
    last_seq: int
    dropped: int
    faults: list[FaultState]
    unsaved: bool
    mistake: str | None  # of a config that the daemon could not start with, and that is not mended yet
    events: dict[str, dict[str, int]]  # since the daemon started, by line and type


class RecentFaults(NamedTuple):
    faults: list[FaultState]


class RecentEvents(NamedTuple):
    events: list[Event]


class Delivery(NamedTuple):
    outputs: list[OutputHealth]
    delivered: bool  # by all but one that waits for the console to close


class Checkup(NamedTuple):
    findings: list[Finding]
    problems: int


@operation
def status(control: Control) -> BoxStatus:
    health, running = control.reporter.health(), control.running
    return BoxStatus(
        control.config.box.name,
        datetime.now(UTC),
        health.time_uncertain,
        control.lines(),
        {line.name: len(line.phrases) for line in control.config.lines},
        health.outputs,
        health.last_seq,
        health.dropped,
        list(map(_state, control.reporter.faults.active())),
        running.unsaved,
        str(running.mistake) if running.mistake else None,
        health.events,
    )


@operation
def recent_faults(control: Control) -> RecentFaults:
    return RecentFaults(list(map(_state, control.reporter.faults.recent())))


@operation
def recent_events(control: Control, count: int) -> RecentEvents:
    if not 0 < count <= MAX_EVENTS:
        raise UserError(f"the count must be a number from 1 to {MAX_EVENTS}")
    return RecentEvents(control.reporter.history(count))


@lasting
def watch(control: Control, line: str = "*") -> Generator[list[Event], None, None]:
    """Each step gives the events since the last, but no `status`."""
    names = None if line == "*" else {BOX, *control.running.written.line_names(line)}
    events: deque[Event] = deque(maxlen=MAX_EVENTS)
    unsubscribe = control.reporter.subscribe(events.append)
    try:
        while True:
            new = [events.popleft() for _ in range(len(events))]
            yield [event for event in new if event.type != "status" and (names is None or event.line in names)]
    finally:
        unsubscribe()


@lasting
def send_test(control: Control, line: str | None = None) -> Generator[None, None, Delivery]:
    """A phrase and an alert, on the lines that are named or on the first. An output that is down tries at once."""
    reporter = control.reporter
    names = control.running.written.line_names(line) if line else [each.name for each in control.config.lines[:1]]
    failures = {output.name: output.failures for output in reporter.health().outputs}
    for name in names or [BOX]:
        reporter.emit(name, PhraseEvent(TEST_PHRASE, 1.0, 0, 0, test=True))
        reporter.emit(name, AlertEvent("test", [TEST_PHRASE], 0, 0, test=True))
    deadline = time.monotonic() + TEST_SECONDS
    reporter.flush(TEST_SECONDS)
    reporter.retry_now()
    while True:
        outputs = reporter.health().outputs
        unfinished = [output for output in outputs if output.problem or (output.waiting and not output.held)]
        failed = (output.problem and output.failures > failures.get(output.name, 0) for output in unfinished)
        if all(failed) or time.monotonic() > deadline:
            return Delivery(outputs, not unfinished)
        yield


@lasting
def examine(control: Control) -> Generator[None, None, Checkup]:
    peaks: dict[str, float] = {}
    deadline = time.monotonic() + LISTEN_SECONDS
    while time.monotonic() < deadline:
        for line in control.lines():
            if line.level is not None:
                peaks[line.name] = max(line.level, peaks.get(line.name, line.level))
        yield
    findings = list(examine_running(control, peaks))
    return Checkup(findings, count_problems(findings))


def _state(fault: Fault) -> FaultState:
    began = datetime.fromtimestamp(time.time() - time.monotonic() + fault.began, UTC)
    lasted = None if fault.ended is None else round(fault.ended - fault.began, 1)
    return FaultState(fault.line, fault.kind, fault.message, began, lasted)
