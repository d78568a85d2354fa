"""A modem's whole life from one open to the next, without I/O: set it up, wait for calls, take them."""

import re
from collections.abc import Iterable

from firmware_iface.audio import RATE
from firmware_iface.codings import Coding
from firmware_iface.countries import country_of
from firmware_iface.errors import SourceError
from firmware_iface.events import FAR_END_HUNG_UP, CallEnd, CallerId, CallStart, Closed, Event, Opened, Report, Stream
from firmware_iface.modem import dle
from firmware_iface.modem.codecs import choose_codec
from firmware_iface.modem.link import Link, Steps
from firmware_iface.modem.ringing import Ringing
from firmware_iface.modem.screening import Screening
from firmware_iface.modem.voice_call import PHONE_LIFTED, VoiceCall
from firmware_iface.settings import LineSettings

LEAVE_ANY_STATE = dle.CANCEL + dle.END + dle.STOP_DUPLEX + dle.STOP_RECEIVING + b"\r"

_HEALTH_CHECK_SECONDS = 60.0
_PICK_UP_SECONDS = 0.3
_CALLS_WITHOUT_ID = 5

_NO_CALLER_ID = (
    f"{_CALLS_WITHOUT_ID} calls in a row came without caller ID; if the line has it, check country and modem_init, "
    "or unplug the modem and plug it in again"
)
_CALLER_ID_REFUSED = "the modem refuses AT+VCID=1 and AT#CID=1; put its own command for caller ID in modem_init"
_UNKNOWN_SPELLING = 'the modem prints caller ID in an unknown form, {}; try modem_init = ["AT+VCID=2"] for its raw form'


class ModemSession:
    """Put bytes into `link.incoming`, call `step`, and take `link.outgoing` and `reports`. It raises SourceError."""

    def __init__(self, line: LineSettings, extra_commands: tuple[str, ...]) -> None:
        self.line = line
        self.link = Link(self._on_line, self._on_event)
        self.reports: list[Report] = []
        self.ready = False
        self.caller_id_fault: str | None = None
        self.stream: Stream | None = None
        self.call: VoiceCall | None = None
        self.screening = Screening()
        self._extra_commands = extra_commands
        self._ringing = Ringing()
        self._calls_without_id = 0
        self._steps = self._run()

    def step(self, now: float) -> None:
        self.link.now = now
        next(self._steps)

    def end_call(self, end: CallEnd) -> None:
        self._report_in_call(end)
        self._report_in_call(Closed())
        self.stream = None

    def _run(self) -> Steps[None]:
        while True:
            country = self._ringing.country = self.line.country
            codec, coding = yield from self._set_up()
            self.ready = True
            while country == self.line.country:
                if (yield from self._wait_for_call()):
                    yield from self._take_call(codec, coding)
                    yield from self._stand_by(each for each in self._extra_commands if "CID" in each.upper())

    def _set_up(self) -> Steps[tuple[int, Coding]]:
        """Everything is set at each open, as modems forget what they are told to store."""
        link = self.link
        for _ in range(2):
            # After a crash it may still be streaming, and would answer a command with audio.
            link.outgoing += LEAVE_ANY_STATE
            yield from link.discard(0.3)
            link.send("ATZ")
            if (yield from link.result(1.5)):
                break
        yield from link.require("ATE0V1")
        yield from link.require("ATS0=0")
        yield from link.attempt("AT&D2")  # It hangs up when the port closes, even if the daemon is killed.
        if code := country_of(self.line.country).modem_code:
            yield from link.attempt(f"AT+GCI={code}")
        if not (yield from link.attempt("AT+FCLASS=8")):
            raise SourceError("this is not a voice modem: it refuses AT+FCLASS=8")
        yield from link.require("AT+VSM=?")
        codec = choose_codec(link.answer)
        # Conexant's modems notice another phone, or the far end's hang-up, only when told to.
        yield from link.first_of("AT-STE=7", "AT-STE=3")
        if not (yield from self._stand_by(self._extra_commands)) and not self._extra_commands:
            self.caller_id_fault = _CALLER_ID_REFUSED
        return codec

    def _stand_by(self, extra_commands: Iterable[str]) -> Steps[bool]:
        """Says whether the modem took a usual command for caller ID."""
        if not (yield from self.link.attempt("ATH")):
            yield from self.link.require("AT+VLS=0")
        yield from self.link.require("AT+FCLASS=0")
        gives_id = yield from self.link.first_of("AT+VCID=1", "AT#CID=1", "AT+FCLASS=8;+VCID=1")
        for command in extra_commands:
            yield from self.link.require(command)
        return gives_id

    def _wait_for_call(self) -> Steps[bool]:
        """True to answer; False now and then, after a check that the modem is alive."""
        link, ringing = self.link, self._ringing
        check_at = link.now + _HEALTH_CHECK_SECONDS
        while ringing.count or link.now < check_at:
            yield
            link.listen()
            self._report_ringing()
            if ringing.count and self.screening.should_pick_up(self.line, ringing, link.now):
                return True
            if self.screening.rings_through and not self.stream:
                self._start_call(CallStart("ring", inferred=True, caller=ringing.caller))
            if ringing.given_up(link.now):
                self.end_call(CallEnd("ringing stopped", inferred=True))
                self._forget_ringing()
        yield from link.require("AT")
        return False

    def _report_ringing(self) -> None:
        for event in self._ringing.take(self.link.now):
            if not self.line.answer and not self.stream:
                self._start_call(CallStart("ring", inferred=True))  # All that this line will know of the call.
            self.reports.append((self.stream or Stream(self.line.name), event))
            if self.line.screens and isinstance(event, CallerId):
                self.reports.append((Stream(self.line.name), self.screening.ask(event)))

    def _forget_ringing(self) -> None:
        ringing = self._ringing
        if ringing.caller not in (None, CallerId()):
            self._calls_without_id, self.caller_id_fault = 0, None
        elif line := ringing.unknown_spelling:
            self.caller_id_fault = _UNKNOWN_SPELLING.format(ascii(re.sub(r"\d", "0", line[:60].decode("latin-1"))))
        elif ringing.count > 1:
            self._calls_without_id += 1
            if self._calls_without_id >= _CALLS_WITHOUT_ID:
                self.caller_id_fault = self.caller_id_fault or _NO_CALLER_ID
        ringing.reset()
        self.screening.forget()

    def _take_call(self, codec: int, coding: Coding) -> Steps[None]:
        link = self.link
        yield from link.require("AT+FCLASS=8")
        if not (yield from link.attempt(f"AT+VSM={codec},{RATE}")):
            yield from link.require(f"AT+VSM={codec},{RATE},0,0")
        yield from link.first_of("AT+VSD=128,0", "AT+VSD=0,0")
        yield from link.attempt("AT+VIT=0")
        if self.line.gain is not None:
            yield from link.attempt(f"AT+VGR={max(1, self.line.gain * 255 // 100)}")  # 0 would be automatic gain
        yield from self._pick_up()
        self._ringing.close_fields()
        self._report_ringing()
        caller = self._ringing.caller
        self._forget_ringing()
        if link.line_in_use:
            self.end_call(CallEnd(PHONE_LIFTED))
            return
        self.end_call(CallEnd("answered"))
        self._start_call(CallStart("answered", caller=caller))
        self.call = call = VoiceCall(link, coding, self._report_in_call)
        yield from call.run()
        self.end_call(call.end or CallEnd(FAR_END_HUNG_UP))
        yield from call.leave()
        self.call = None

    def _pick_up(self) -> Steps[None]:
        """Some modems say OK and go on ringing, so a ring during or just after the command means another try."""
        for _ in range(3):
            rings = self._ringing.count
            taken = yield from self.link.attempt("AT+VLS=1")
            yield from self.link.result(_PICK_UP_SECONDS)
            if self.link.line_in_use or (taken and rings == self._ringing.count):
                return
        if not taken:
            raise SourceError("the modem refuses to go off hook")

    def _start_call(self, start: CallStart) -> None:
        self.stream = Stream(self.line.name, self.line.side or "caller")
        self.reports += [(self.stream, Opened()), (self.stream, start)]

    def _report_in_call(self, event: Event) -> None:
        if self.stream:
            self.reports.append((self.stream, event))

    def _on_line(self, text: bytes) -> None:
        if not self.call:
            self._ringing.line(text, self.link.now)

    def _on_event(self, code: str) -> None:
        if self.call:
            if code != "\x03":
                self.call.event(code)
        elif code == "R":
            self._ringing.ring("event", self.link.now)
