"""Asterisk's AudioSocket protocol, without I/O. A message is a type, a 16-bit length and a payload."""

import uuid

from firmware_iface.audio import RATE, Samples
from firmware_iface.codings import CODINGS
from firmware_iface.errors import SourceError
from firmware_iface.events import FAR_END_HUNG_UP, KEYS, CallEnd, CallStart, Key
from firmware_iface.network.linear_check import LinearCheck
from firmware_iface.resampler import Resampler

HANG_UP = b"\0\0\0"

_HANG_UP, _CALL_ID, _KEY, _AUDIO, _ERROR = 0x00, 0x01, 0x03, 0x10, 0xFF
_RATES = dict(enumerate((8000, 12000, 16000, 24000, 32000, 44100, 48000, 96000, 192000), _AUDIO))
_CALLER_HUNG_UP = b"\x01"
_LINEAR = CODINGS["S16_LE"]

_USUAL_BYTES = 320  # of 20 ms; any codec makes less of them

Message = bytes | CallStart | CallEnd | Key
"""Bytes are 8 kHz samples."""


def audio_message(samples: Samples) -> bytes:
    return bytes([_AUDIO]) + (2 * len(samples)).to_bytes(2, "big") + _LINEAR.encode(samples)


class AudioSocketReader:
    """One connection's bytes, in pieces of any size. CallStart comes first, and nothing follows CallEnd."""

    def __init__(self) -> None:
        self.rate = RATE
        self.is_coded = False
        """The peer sends a codec's bytes as if they were samples, and they are left out."""
        self._check = LinearCheck()
        self._resampler: Resampler | None = None
        self._unread = b""
        self._started = self._ended = False

    def feed(self, data: bytes) -> list[Message]:
        """Raises SourceError if the connection does not begin as AudioSocket does."""
        data, at = self._unread + data, 0
        messages: list[Message] = []
        if not self._started and data and data[0] not in (_CALL_ID, _HANG_UP, _ERROR, *_RATES):
            raise SourceError("it does not speak AudioSocket")
        while (
            not self._ended
            and at + 3 <= len(data)
            and (end := at + 3 + (data[at + 1] << 8 | data[at + 2])) <= len(data)
        ):
            kind, payload, at = data[at], data[at + 3 : end], end
            if not self._started and kind not in (_HANG_UP, _ERROR):
                self._started = True
                call = str(uuid.UUID(bytes=payload)) if kind == _CALL_ID and len(payload) == 16 else None
                messages.append(CallStart("audiosocket", call=call))
            if kind in _RATES:
                if len(payload) < _USUAL_BYTES:
                    self.is_coded = self._check.refuses(_LINEAR.decode(payload))
                pcm = b"" if self.is_coded else self._at_line_rate(_RATES[kind], payload[: len(payload) & ~1])
                if messages and type(last := messages[-1]) is bytes:
                    messages[-1] = last + pcm
                elif pcm:
                    messages.append(pcm)
            elif kind == _KEY and len(payload) == 1 and (key := chr(payload[0]).upper()) in KEYS:
                messages.append(Key(key))
            elif kind in (_HANG_UP, _ERROR):
                self._ended = True
                is_error = kind == _ERROR and payload != _CALLER_HUNG_UP
                messages.append(CallEnd("PBX error" if is_error else FAR_END_HUNG_UP))
        self._unread = b"" if self._ended else data[at:]
        return messages

    def _at_line_rate(self, rate: int, pcm: bytes) -> bytes:
        if rate == RATE:
            return pcm
        if self._resampler is None or rate != self.rate:
            self.rate, self._resampler = rate, Resampler(rate, RATE)
        return self._resampler.convert(_LINEAR.decode(pcm)[:, None]).tobytes()
