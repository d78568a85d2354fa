"""Events on standard output: JSON for programs, or lines for people."""

from __future__ import annotations

import os
import select
import textwrap
from collections.abc import Iterator

from appliance.reporting.events import Event
from appliance.reporting.output import Output, OutputContext, OutputError
from appliance.reporting.wording import notification_of

STANDARD_OUTPUT = 1
STUCK_SECONDS = 10


def goes_to_journal(descriptor: int) -> bool:
    """systemd names the journal's stream, so that a service can tell."""
    try:
        stream = os.fstat(descriptor)
    except OSError:
        return False
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _for_people(event: Event) -> str:
    """An alert reads as it would on a relative's phone."""
    if event.type != "alert" or event.fields.get("test"):
        return event.describe()
    title, body, _ = notification_of(event, "", None, event.time)
    return event.describe(title) + "\n" + textwrap.indent(textwrap.fill(body, 90), " " * 10)


class StandardOutput(Output):
    """Writes past sys.stdout, whose lock a blocked thread would hold at exit."""

    def __init__(self, context: OutputContext) -> None:
        super().__init__(context)
        self._as_json = context.name == "json"

    def _send(self, events: list[Event]) -> Iterator[Event]:
        for event in events:
            if self._as_json:
                self._write(event.to_json())
            elif event.type not in ("status", "fault", "lasting_fault"):  # faults are in the log, on standard error
                self._write(_for_people(event))
            yield event

    def _write(self, line: str) -> None:
        data = f"{line}\n".encode()
        try:
            while data:
                if select.select([], [STANDARD_OUTPUT], [], STUCK_SECONDS)[1]:
                    data = data[os.write(STANDARD_OUTPUT, data) :]
                else:
                    self._set_problem("nothing is reading it; events wait in the outbox")
        except OSError as error:
            raise OutputError(error.strerror) from error
