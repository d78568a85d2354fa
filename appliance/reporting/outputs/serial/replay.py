"""A receiver's request for events that it has missed, and the password that guards them."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from appliance.reporting.event_types import ReplayEvent
from appliance.reporting.events import Event
from appliance.reporting.output import BATCH
from appliance.reporting.storage.outbox import Outbox

REQUEST = re.compile(rb"replay +(\d{1,18})(?: +(\d{1,18}))?(?: +password +(.+?))? *$", re.IGNORECASE)
MAX_REQUEST_BYTES = 1024
LONGEST_LOCKOUT_SECONDS = 30


class ReplayRequest(NamedTuple):
    first: int
    last: int | None
    password: str | None


class RequestReader:
    """Whatever stands before a request on its line is noise."""

    def __init__(self) -> None:
        self._heard = b""

    def feed(self, data: bytes) -> Iterator[ReplayRequest]:
        *lines, rest = re.split(rb"[\r\n]", self._heard + data)
        self._heard = rest[-MAX_REQUEST_BYTES:]
        for line in lines:
            if found := REQUEST.search(line[-MAX_REQUEST_BYTES:]):
                first, last, password = found.groups()
                text = password.decode(errors="replace") if password else None
                yield ReplayRequest(int(first), int(last) if last else None, text)


class Guard:
    """After each wrong password it looks at no other for twice as long, as the console does."""

    def __init__(self) -> None:
        self._wrong = 0
        self._next_try_at = 0.0

    def refusal(self, password: str | None, check: Callable[[str], bool] | None) -> str | None:
        if check is None:
            return None
        if password is None:
            return "password needed"
        if time.monotonic() < self._next_try_at:
            return "too soon"
        if check(password):
            self._wrong = 0
            return None
        self._next_try_at = time.monotonic() + min(2**self._wrong, LONGEST_LOCKOUT_SECONDS)
        self._wrong += 1
        return "wrong password"


def replay(outbox: Outbox, first: int, last: int) -> Iterator[Event | ReplayEvent]:
    """What is still kept of these, and then how much that was."""
    after, count = first - 1, 0
    while events := [event for event in outbox.read(after, BATCH) if (event.seq or 0) <= last]:
        yield from events
        after, count = events[-1].seq or last, count + len(events)
    yield ReplayEvent(first, last, count)
