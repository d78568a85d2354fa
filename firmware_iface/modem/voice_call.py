"""A call that a modem has answered, from the first sample to the last, without I/O."""

from collections.abc import Callable

import numpy as np

from firmware_iface.audio import Samples, padded
from firmware_iface.codings import Coding
from firmware_iface.errors import SourceError
from firmware_iface.events import KEYS, Audio, CallEnd, Event, Key, Played
from firmware_iface.modem import dle
from firmware_iface.modem.link import Link, Steps
from firmware_iface.prompt import PacedPrompt

PHONE_LIFTED = "another phone was lifted"

_LONGEST_CALL_SECONDS = 3600.0
_STALL_SECONDS = 3.0
_SETTLING_SECONDS = 2.0
_KEY_REPEAT_SECONDS = 1.0
_LEAD_SAMPLES = 800
_MAX_OUTGOING_BYTES = 8000
_STOP_SECONDS = 1.0
_ENDINGS = {
    **dict.fromkeys("bK", "busy tone"),
    **dict.fromkeys("di", "dial tone"),
    **dict.fromkeys("HPp", PHONE_LIFTED),  # V.253 has "p" for putting it down, but some report it on lifting.
    "s": "silence",
    "l": "loop break",
    "L": "polarity reversal",
    "\x03": "the modem ended the call",
}


class VoiceCall:
    def __init__(self, link: Link, coding: Coding, report: Callable[[Event], None]) -> None:
        self.end: CallEnd | None = None
        """Set it to hang up."""
        self.prompt: Samples | None = None
        """Set it to play, and to None to stop."""
        self._link, self._coding, self._report = link, coding, report
        self._start = self._last_audio = link.now
        self._playing: Samples | None = None
        self._sent = 0
        self._half_sample = b""
        self._streaming = False
        self._key: str | None = None
        self._key_at = 0.0
        self._key_is_framed = False

    def run(self) -> Steps[None]:
        """Returns as soon as the call is over; `leave` must follow."""
        # Asking AT+VTR=? is no use: modems that can do it refuse the question.
        if (yield from self._link.attempt("AT+VTR")):
            yield from self._both_ways()
        else:
            yield from self._in_turns()

    def leave(self, stop: bytes = dle.STOP_DUPLEX) -> Steps[None]:
        """Gets back to commands. Modems differ in which code they obey, and some miss the first."""
        link = self._link
        for code in (stop, dle.DLE * 2 + stop, dle.STOP_RECEIVING + dle.STOP_DUPLEX + dle.END):
            if not self._streaming:
                break
            link.outgoing += code
            deadline = link.now + _STOP_SECONDS
            while self._streaming and link.now < deadline:
                yield
                self._hear(stopping=True)
        if self._streaming:
            raise SourceError("the modem does not stop sending audio")
        yield from link.result(_STOP_SECONDS)

    def event(self, code: str) -> None:
        now = self._link.now
        if code in "/~":
            self._key, self._key_is_framed = None, code == "/"
        elif code in KEYS:
            # Between its two marks, a held key is repeated every 70 ms.
            if not (self._key_is_framed and code == self._key and now - self._key_at < _KEY_REPEAT_SECONDS):
                self._report(Key(code))
            self._key, self._key_at = code, now
        elif code in _ENDINGS and (code not in "lLp" or now - self._start > _SETTLING_SECONDS):
            # Exchanges also reverse or break the line at the moment of answering.
            self.end = self.end or CallEnd(_ENDINGS[code], inferred=code in "bKdis")

    def _both_ways(self) -> Steps[None]:
        """Sends a sample for each one received, so that the modem's clock sets the pace."""
        self._streaming, self._last_audio = True, self._link.now
        count = _LEAD_SAMPLES
        while not self.end:
            if count and len(self._link.outgoing) < _MAX_OUTGOING_BYTES:
                self._transmit(self._next_samples(count))
            yield
            count = self._hear()

    def _in_turns(self) -> Steps[None]:
        """For modems that cannot listen while they speak, where a caller can interrupt only with a key."""
        while not self.end:
            if self.prompt is not None:
                yield from self._speak(self.prompt)
                continue
            yield from self._link.require("AT+VRX")
            self._streaming, self._last_audio = True, self._link.now
            while not self.end and self.prompt is None:
                yield
                self._hear()
            yield from self.leave(dle.STOP_RECEIVING)

    def _speak(self, prompt: Samples) -> Steps[None]:
        link, paced = self._link, PacedPrompt(prompt)
        yield from link.require("AT+VTX")
        while not self.end and self.prompt is prompt and not paced.finished(link.now):
            for packet in paced.due(link.now):
                self._transmit(packet)
                self._report(Audio(bytes(2 * len(packet)), link.now))  # The call's time goes on.
            yield
            link.listen()
        completed = not self.end and self.prompt is prompt
        link.outgoing += dle.END if completed else dle.CANCEL + dle.END
        if not (yield from link.result(_STOP_SECONDS)):
            link.outgoing += dle.DLE * 2 + dle.END
            yield from link.result()
        if completed and self.prompt is prompt:
            self.prompt = None
            self._report(Played())

    def _next_samples(self, count: int) -> Samples:
        if self.prompt is not self._playing:
            self._playing, self._sent = self.prompt, 0
        if self._playing is None:
            return np.zeros(count, np.int16)
        samples = padded(self._playing[self._sent : self._sent + count], count)
        self._sent += count
        if self._sent >= len(self._playing) + _LEAD_SAMPLES:
            self.prompt = self._playing = None
            self._report(Played())
        return samples

    def _transmit(self, samples: Samples) -> None:
        self._link.outgoing += dle.shield(self._coding.encode(samples))

    def _hear(self, stopping: bool = False) -> int:
        """Reports what has come, and returns the number of samples."""
        link, count = self._link, 0
        pieces, link.incoming = dle.unshield(link.incoming)
        for piece in pieces:
            if isinstance(piece, bytes):
                data = self._half_sample + piece
                self._half_sample = data[len(data) - len(data) % self._coding.width :]
                samples = self._coding.decode(data)
                self._report(Audio(samples.tobytes(), link.now))
                count, self._last_audio = count + len(samples), link.now
                continue
            self._streaming &= piece != "\x03"
            if self._streaming or not stopping:
                self.event(piece)
        if not stopping and link.now - self._last_audio > _STALL_SECONDS:
            raise SourceError("the modem has stopped giving audio")
        if link.now - self._start > _LONGEST_CALL_SECONDS:
            self.end = self.end or CallEnd("time limit")
        return count
