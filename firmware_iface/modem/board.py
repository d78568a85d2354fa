"""`modem:` sources: joins a serial port to a modem session."""

import errno
import os
import termios
import time
from concurrent.futures import Future
from contextlib import suppress

import serial

from firmware_iface.audio import Samples
from firmware_iface.background import on_own_thread
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.device_board import DeviceBoard
from firmware_iface.discovery import resolve_modem_name
from firmware_iface.errors import SourceError
from firmware_iface.events import BOX_HUNG_UP, Audio, CallEnd, Standing, Stream
from firmware_iface.modem.session import LEAVE_ANY_STATE, ModemSession
from firmware_iface.modem.voice_call import VoiceCall
from firmware_iface.settings import LineSettings, SourceSettings

_BAUD = 115200
_READ_BYTES = 4096
_ADVICE = {
    errno.EACCES: "permission denied; the user must be in the group dialout",
    errno.ENOENT: "no such port; `tipring doctor` lists the modems that are plugged in",
    errno.EBUSY: "another program is using the port",
    errno.EAGAIN: "another program is using the port",
}


class ModemBoard(DeviceBoard[serial.Serial]):
    BEHAVIOUR = Behaviour(
        "/dev/ttyACM0",
        Address.SERIAL_PORT,
        Calls.END_INFERRED,
        Ability.PLAY | Ability.ANSWER | Ability.SET_GAIN | Ability.HANG_UP,
        keys=("modem_init",),
        analogue=True,
    )

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._session: ModemSession | None = None

    def set_line(self, line: LineSettings) -> None:
        super().set_line(line)
        if self._session:
            self._session.line = line

    def remove_line(self, name: str) -> None:
        super().remove_line(name)
        self._end_session("line removed")
        self._drop_device()

    def tell_standing(self, inquiry: int, standing: Standing | None) -> None:
        if self._session:
            self._session.screening.tell(inquiry, standing)

    def play(self, stream: Stream, prompt: Samples) -> None:
        if call := self._call_of(stream):
            call.prompt = prompt[:]  # A new object, so that the same prompt starts over.

    def stop(self, stream: Stream) -> None:
        if call := self._call_of(stream):
            call.prompt = None

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if call := self._call_of(stream):
            call.end = call.end or end or CallEnd(BOX_HUNG_UP)

    def _call_of(self, stream: Stream) -> VoiceCall | None:
        return self._session.call if self._session and self._session.stream is stream else None

    def _open(self) -> Future[serial.Serial]:
        return on_own_thread(self._open_port)

    def _open_port(self) -> serial.Serial:
        try:
            port = serial.Serial(
                resolve_modem_name(self.source.address), _BAUD, timeout=0, write_timeout=0.5, exclusive=True
            )
            attributes = termios.tcgetattr(port)
            attributes[2] |= termios.HUPCL  # DTR drops when the port closes, however the process ends.
            attributes[6][termios.VMIN] = 1  # Only then is an empty read the sign of a port that has gone.
            termios.tcsetattr(port, termios.TCSANOW, attributes)
        except (serial.SerialException, termios.error) as error:
            raise SourceError(_ADVICE.get(error.args[0], f"cannot open the port: {error}")) from error
        return port

    def _serve(self, device: serial.Serial, now: float) -> None:
        if not self.lines:
            return
        session = self._session = self._session or ModemSession(next(iter(self.lines.values())), self.source.modem_init)
        link = session.link
        # The descriptor is used directly, as pyserial's write would wait or spin on a full port.
        with suppress(BlockingIOError):
            if not (data := os.read(device.fileno(), _READ_BYTES)):
                raise SourceError("the modem was unplugged")
            link.incoming += data
        session.step(now)
        with suppress(BlockingIOError):
            if link.outgoing:
                link.outgoing = link.outgoing[os.write(device.fileno(), link.outgoing) :]
        if session.ready:
            self._working()
        self._pass_on_reports(session, self._arrival(now))
        self._set_fault("caller_id", session.caller_id_fault and f"{self.source}: {session.caller_id_fault}")

    def _pass_on_reports(self, session: ModemSession, ready: float) -> None:
        for _, event in session.reports:
            if isinstance(event, Audio):
                event.ready = ready
        self._reports += session.reports
        session.reports.clear()

    def _lost(self) -> None:
        self._end_session("fault")

    def _end_session(self, cause: str) -> None:
        if session := self._session:
            session.end_call(CallEnd(cause))
            self._pass_on_reports(session, self._polled)
            self._session = None

    def _shut(self, device: serial.Serial) -> None:
        """Frees the line whatever state the modem is in; closing the port does so once more."""
        with device, suppress(OSError, termios.error):
            device.reset_output_buffer()
            for data in (b"\0" + LEAVE_ANY_STATE, LEAVE_ANY_STATE, b"ATH\r"):
                device.write(data)
                time.sleep(0.15)
            device.reset_output_buffer()  # Or the close would wait for a modem that takes nothing.
