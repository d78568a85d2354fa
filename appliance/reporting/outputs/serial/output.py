"""Events on a serial port, one a line, and again when the receiver asks for them."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator

from appliance.reporting.event_types import ReplayEvent
from appliance.reporting.events import Event
from appliance.reporting.output import BATCH, Output, OutputContext, OutputError, OutputHealth
from appliance.reporting.outputs.serial import SerialSettings
from appliance.reporting.outputs.serial.replay import Guard, ReplayRequest, RequestReader, replay
from appliance.reporting.serial_link import GONE, same_port
from appliance.reporting.settings import ReportingSettings

STUCK_SECONDS = 10
ADAPTER_BUFFER_BYTES = 512  # what an adapter may hold, unknown to the kernel, when it is pulled out
UNPLUG_NOTICE_SECONDS = 0.25
BITS_PER_BYTE = 10


class SerialOutput(Output):
    longest_delay_seconds = 0.5  # the link does the reopening

    def __init__(self, settings: SerialSettings, context: OutputContext) -> None:
        super().__init__(context)
        self._port = settings.port
        self._reporting = context.reporting
        self._links = context.serial_links
        self._stamp = context.stamp
        self._reader, self._guard = RequestReader(), Guard()
        self._requests: deque[ReplayRequest] = deque(maxlen=BATCH)
        self._replaying: Iterator[Event | ReplayEvent] = iter(())
        self._opening = 0
        self._doubtful: deque[tuple[float, int]] = deque()  # when each of the latest events left, and its number
        self._doubt_seconds = UNPLUG_NOTICE_SECONDS + ADAPTER_BUFFER_BYTES * BITS_PER_BYTE / settings.baud
        self._link = self._links.attach(self, settings.port, settings.baud, overrule_baud=True)
        if self._shares_port:
            self._link.mid_line = True  # a run that died may have left its prompt there

    @property
    def _shares_port(self) -> bool:
        return bool(self._reporting.console_port and same_port(self._reporting.console_port, self._port))

    def follow(self, reporting: ReportingSettings) -> None:
        self._reporting = reporting

    def received(self, data: bytes) -> None:
        for request in self._reader.feed(data):
            if not self._link.held:
                self._requests.append(request)
                self.wake()

    def link_changed(self) -> None:
        self.wake()

    def pass_on(self, event: Event, after: int) -> None:
        if not self._link.held:
            super().pass_on(event, after)

    def finish(self) -> None:
        if not self._stopped:
            self._link.hold(False)  # the daemon is stopping, and its console with it
        super().finish()

    def health(self) -> OutputHealth:
        health = super().health()
        if self._link.held and not health.problem:
            return health._replace(held=True, state="waits for the console to close")
        return health

    def _run(self, predecessor: Output | None) -> None:
        try:
            super()._run(predecessor)
        finally:
            self._links.detach(self, self._link)

    def _connect(self) -> None:
        self._link.tried.wait()
        if self._link.problem:
            raise OutputError(self._link.problem)
        self._opening = self._link.openings

    def _tend(self) -> None:
        if self._link.problem or self._link.openings != self._opening:
            raise OutputError(self._link.problem or GONE)

    def _disconnect(self) -> None:
        """After a failure, what may have been inside the adapter is sent again."""
        self._forget_old_doubts()
        if self._doubtful and self._problem:
            self._outbox.move_cursor(self._cursor, self._outbox.cursor(self._cursor), self._doubtful[0][1] - 1)
        self._doubtful.clear()
        self._replaying = iter(())  # whoever plugs in next may not be the one who asked

    def _send(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            self._write(event)
            if event.seq is not None:
                self._doubtful.append((time.monotonic(), event.seq))
                self._forget_old_doubts()
            yield event

    def _forget_old_doubts(self) -> None:
        while self._doubtful and self._doubtful[0][0] < time.monotonic() - self._doubt_seconds:
            self._doubtful.popleft()

    def _deliver_batch(self) -> bool:
        """Live events go first: one old one is sent only when none of them waits."""
        if super()._deliver_batch():
            return True
        if self._ending.is_set():
            return False
        if old := next(self._replaying, None):
            self._write(old if isinstance(old, Event) else self._stamp(old))
        elif self._requests:
            self._replaying = self._answer(self._requests.popleft())
        else:
            return False
        return True

    def _answer(self, request: ReplayRequest) -> Iterator[Event | ReplayEvent]:
        cursor = self._outbox.cursor(self._cursor)
        last = cursor if request.last is None else min(request.last, cursor)
        if self._reporting.provisional:  # the password may stand in what could not be read
            refusal: str | None = "config not read"
        else:
            check = self._reporting.check_console_password if self._shares_port else None
            refusal = self._guard.refusal(request.password, check)
        if refusal:
            return iter([ReplayEvent(request.first, last, 0, refusal)])
        return replay(self._outbox, request.first, last)

    def _write(self, event: Event) -> None:
        line = f"{event.to_json()}\r\n".encode()
        while not self._link.write(line, self._keep_waiting, report=True):
            self._check_stopped()
            self._news.wait(1)
            self._news.clear()
        began = time.monotonic()
        while unsent := self._link.unsent_bytes():
            self._keep_waiting(time.monotonic() - began - len(line) * BITS_PER_BYTE / self._link.baud)
            time.sleep(max(0.002, unsent * BITS_PER_BYTE / self._link.baud))

    def _keep_waiting(self, seconds: float) -> bool:
        self._check_stopped()
        if seconds > STUCK_SECONDS:
            self._set_problem("it takes no data; events wait in the outbox")
        return True

    def _check_stopped(self) -> None:
        if self._stopped:
            raise OutputError("stopped")
