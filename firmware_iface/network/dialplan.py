"""Answers what the example dialplan asks over FastAGI, without I/O. docs/pbx.md lists the requests.

AudioSocket carries nothing but a UUID, and does not tell Asterisk why a connection ended. So the dialplan may ask `who`
is calling, says what to `expect` before it connects, and asks for the `result` afterwards.
"""

import re
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from firmware_iface.audio import RATE
from firmware_iface.errors import SourceError
from firmware_iface.events import CallStart
from firmware_iface.forgetting import trim
from firmware_iface.network.fastagi import Request
from firmware_iface.network.parties import PLAIN_ID, caller_of, plain_text
from firmware_iface.settings import MAX_CALLS

STATUS = "TIPRING_STATUS"

_REMEMBERED = 4 * MAX_CALLS
_TIME = re.compile(r"[0-9]{1,12}(\.[0-9]{1,9})?")
_UNSAFE_IN_A_NAME, _UNSAFE_IN_A_VALUE = re.compile(r"\W", re.ASCII), re.compile(r"[^\w .+*#@?-]")
_MOST_VARIABLES, _MOST_RESULT_BYTES = 24, 1900  # that MSet takes, and that fit in a line of AGI


class Expected(NamedTuple):
    start: CallStart
    side: str | None
    """None where the dialplan said nothing."""


class Dialplan:
    def __init__(self) -> None:
        self._expected: dict[str, Expected] = {}
        self._done: dict[str, Mapping[str, str]] = {}

    def answer(self, request: Request, has_room: Callable[[], bool]) -> dict[str, str] | CallStart:
        """The variables to set, or the call whose caller's standing is asked. Raises SourceError."""
        match request.script, request.arguments:
            case "who", [call, pbx_id] if PLAIN_ID.fullmatch(call):
                return _start_of(request, call, pbx_id)
            case "expect", [socket_id, call, side, began, now, *pbx_id] if _are_sound(call, side, began, now):
                start = _start_of(request, call, "".join(pbx_id[:1]))
                start.samples_ago = round(max(float(now) - float(began), 0) * RATE)
                start.overheard = pbx_id[1:] == ["overheard"]
                self._expected[connection := _as_uuid(socket_id)] = Expected(start, side)
                trim(self._expected, _REMEMBERED)
                return {STATUS: "done" if connection in self._done else "ready" if has_room() else "busy"}
            case "result", [socket_id]:
                if (result := self._done.pop(_as_uuid(socket_id), None)) is None:
                    return {STATUS: "unknown"}
                return {STATUS: "done"} | ({"TIPRING_RESULT": _for_mset(result)} if result else {})
        raise SourceError("its FastAGI request is not understood; copy the example dialplan of this tipring")

    def claim(self, start: CallStart) -> Expected:
        """What was said of a connection that has now come, if anything was."""
        return self._expected.pop(start.call or "", Expected(start, None))

    def note_done(self, socket_id: str, result: Mapping[str, str]) -> None:
        self._done[socket_id] = result
        trim(self._done, _REMEMBERED)


def _start_of(request: Request, call: str, pbx_id: str) -> CallStart:
    number, name, called = (request.channel.get(key, "") for key in ("callerid", "calleridname", "dnid"))
    caller = caller_of(number, name)
    return CallStart("audiosocket", call=call, caller=caller, called=plain_text(called), pbx_id=plain_text(pbx_id))


def _for_mset(result: Mapping[str, str]) -> str:
    """No value may mean anything to the dialplan, which could put it into a Dial() or an expression."""
    pairs: list[str] = []
    for name, value in list(result.items())[:_MOST_VARIABLES]:
        pair = f"TIPRING_{_UNSAFE_IN_A_NAME.sub('_', name)}={_UNSAFE_IN_A_VALUE.sub('_', value)}"
        if len(",".join([*pairs, pair]).encode()) <= _MOST_RESULT_BYTES:
            pairs.append(pair)
    return ",".join(pairs)


def _are_sound(call: str, side: str, began: str, now: str) -> bool:
    return all((PLAIN_ID.fullmatch(call), PLAIN_ID.fullmatch(side), _TIME.fullmatch(began), _TIME.fullmatch(now)))


def _as_uuid(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise SourceError("its FastAGI request has no UUID") from None
