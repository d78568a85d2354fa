"""Answers what the example dialplan asks over FastAGI, without I/O.

AudioSocket carries nothing but a UUID, and does not tell Asterisk why a connection ended. So the dialplan asks
`expect,UUID,CALL,SIDE,BEGAN,NOW` before it connects, and `result,UUID` afterwards. The answer to both is the variable
TIPRING_STATUS: "ready" to connect, "busy" at `max_calls`, "done" if the box itself ended the call, or "unknown".
"""

import re
import uuid
from collections.abc import Callable
from typing import NamedTuple

from firmware_iface.audio import RATE
from firmware_iface.errors import SourceError
from firmware_iface.events import CallStart
from firmware_iface.network.fastagi import Request, set_variable
from firmware_iface.settings import MAX_CALLS

_REMEMBERED = 4 * MAX_CALLS
_NAME = re.compile(r"[\w.@-]{1,80}", re.ASCII)
_TIME = re.compile(r"[0-9]{1,12}(\.[0-9]{1,9})?")


class Expected(NamedTuple):
    start: CallStart
    side: str | None
    """None where the dialplan said nothing."""


class Dialplan:
    def __init__(self) -> None:
        self._expected: dict[str, Expected] = {}
        self._done: dict[str, None] = {}

    def answer(self, request: Request, has_room: Callable[[], bool]) -> bytes:
        """Raises SourceError for a request that the example dialplan would not make."""
        match request:
            case "expect", [socket_id, call, side, began, now] if _are_sound(call, side, began, now):
                status = "done" if _as_uuid(socket_id) in self._done else "ready" if has_room() else "busy"
                seconds = max(float(now) - float(began), 0)
                start = CallStart("audiosocket", call=call, samples_ago=round(seconds * RATE))
                self._expected[_as_uuid(socket_id)] = Expected(start, side)
                _trim(self._expected)
            case "result", [socket_id]:
                status = "done" if self._done.pop(_as_uuid(socket_id), 0) is None else "unknown"
            case _:
                raise SourceError("its FastAGI request is not understood; copy the example dialplan of this tipring")
        return set_variable("TIPRING_STATUS", status)

    def claim(self, start: CallStart) -> Expected:
        """What was said of a connection that has now come, if anything was."""
        return self._expected.pop(start.call or "", Expected(start, None))

    def note_done(self, socket_id: str) -> None:
        self._done[socket_id] = None
        _trim(self._done)


def _are_sound(call: str, side: str, began: str, now: str) -> bool:
    return all((_NAME.fullmatch(call), _NAME.fullmatch(side), _TIME.fullmatch(began), _TIME.fullmatch(now)))


def _as_uuid(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise SourceError("its FastAGI request has no UUID") from None


def _trim(remembered: dict[str, Expected] | dict[str, None]) -> None:
    if len(remembered) > _REMEMBERED:
        del remembered[next(iter(remembered))]
