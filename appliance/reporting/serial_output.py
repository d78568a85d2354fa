"""Events on a serial port, one a line, and again when the receiver asks for them."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable, Iterator

from appliance.reporting.event_types import EventBody, ReplayEvent
from appliance.reporting.events import Event
from appliance.reporting.faults import Faults
from appliance.reporting.output import BATCH, Output, OutputError, OutputHealth
from appliance.reporting.serial_link import GONE, SerialLinks, same_port
from appliance.reporting.settings import SerialSettings
from appliance.reporting.storage.outbox import Outbox

REPLAY_REQUEST = re.compile(rb"replay +(\d{1,18})(?: +(\d{1,18}))? *$", re.IGNORECASE)
MAX_REQUEST_BYTES = 64
STUCK_SECONDS = 10
ADAPTER_BUFFER_BYTES = 512  # what an adapter may hold, unknown to the kernel, when it is pulled out
UNPLUG_NOTICE_SECONDS = 0.25
BITS_PER_BYTE = 10


class SerialOutput(Output):
    longest_delay_seconds = 0.5  # the link does the reopening

    def __init__(
        self,
        settings: SerialSettings,
        console_port: str | None,
        links: SerialLinks,
        outbox: Outbox,
        faults: Faults,
        make_event: Callable[[EventBody], Event],
    ) -> None:
        super().__init__("serial", f"serial port {settings.port}", outbox, faults)
        self._links = links
        self._make_event = make_event
        self._heard = b""
        self._requests: deque[tuple[int, int | None]] = deque(maxlen=BATCH)
        self._opening = 0
        self._doubtful: deque[tuple[float, int]] = deque()  # when each of the latest events left, and its number
        self._doubt_seconds = UNPLUG_NOTICE_SECONDS + ADAPTER_BUFFER_BYTES * BITS_PER_BYTE / settings.baud
        self._link = links.attach(self, settings.port, settings.baud, overrule_baud=True)
        if console_port and same_port(console_port, settings.port):
            self._link.mid_line = True  # a run that died may have left its prompt there

    def received(self, data: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", self._heard + data)
        self._heard = rest[-MAX_REQUEST_BYTES:]
        for line in lines:
            if (request := REPLAY_REQUEST.search(line[-MAX_REQUEST_BYTES:])) and not self._link.held:
                self._requests.append((int(request[1]), int(request[2]) if request[2] else None))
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
        return super().health()._replace(held=self._link.held)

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
        while self._requests:
            self._replay(*self._requests.popleft())

    def _disconnect(self) -> None:
        """After a failure, what may have been inside the adapter is sent again."""
        self._forget_old_doubts()
        if self._doubtful and self._problem:
            self._outbox.move_cursor(self.name, self._outbox.cursor(self.name), self._doubtful[0][1] - 1)
        self._doubtful.clear()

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

    def _replay(self, first: int, last: int | None) -> None:
        """Sends again what has been sent before, then says how much that was."""
        cursor = self._outbox.cursor(self.name)
        last = cursor if last is None else min(last, cursor)
        after, count = first - 1, 0
        while events := [event for event in self._outbox.read(after, BATCH) if (event.seq or 0) <= last]:
            for event in events:
                self._write(event)
            after, count = events[-1].seq or last, count + len(events)
        self._write(self._make_event(ReplayEvent(first, last, count)))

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
