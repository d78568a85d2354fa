"""Runs every detector that suits a source over one stream's audio."""

from itertools import cycle

import numpy as np

from firmware_iface import caller_id
from firmware_iface.audio import FRAME_BYTES, RATE
from firmware_iface.behaviour import Address, Calls
from firmware_iface.events import CallEnd, CallStart, Event, Key, Stream
from firmware_iface.settings import LineSettings, SourceSettings
from firmware_iface.signals.analogue import AnalogueWatch
from firmware_iface.signals.call_guesser import CallGuesser
from firmware_iface.signals.echo import EchoSuppressor
from firmware_iface.signals.keys import KeyDetector
from firmware_iface.signals.meter import BLOCK_SAMPLES, Meter
from firmware_iface.signals.spandsp import caller_id_receiver
from firmware_iface.signals.tones import ToneDetector

BLOCK_BYTES = 2 * BLOCK_SAMPLES

_TAP_SILENCE_SECONDS, _MODEM_SILENCE_SECONDS = 15.0, 30.0
_SAME_PRESS_SAMPLES = RATE // 2
# spandsp's FSK receiver is deaf below about -34 dB of full scale, where a long line's caller ID may well be.
_FAINT_DB = (-54.0, -28.0)
_FAINT_GAIN = 12

_head_starts = cycle(range(0, BLOCK_BYTES - FRAME_BYTES + 1, FRAME_BYTES))


class Monitor:
    def __init__(self, stream: Stream, source: SourceSettings, line: LineSettings) -> None:
        self.stream = stream
        self.line = line
        # Lines that start together begin with different lengths of silence, so their blocks fill in different periods.
        self.unread = bytes(next(_head_starts))
        """Audio is gathered here, as the detectors cost far less on a block than on each of its frames."""
        self.echo: EchoSuppressor | None = None
        self.calls: CallGuesser | None = None
        self._analogue: AnalogueWatch | None = None
        if source.behaviour.calls is Calls.INFERRED:
            self.calls = CallGuesser(silence_seconds=_TAP_SILENCE_SECONDS, in_call=False)
        elif source.behaviour.calls is Calls.END_INFERRED:
            self.calls = CallGuesser(silence_seconds=_MODEM_SILENCE_SECONDS, in_call=True)
        if source.behaviour.analogue:
            # An idle G.711 channel is perfectly still.
            is_card = source.behaviour.address is Address.SOUND_CARD
            self._analogue = AnalogueWatch(can_die=is_card and source.format not in ("MU_LAW", "A_LAW"))
        self._meter = Meter()
        self._keys = KeyDetector()
        self._tones = ToneDetector(line.country)
        self._caller_id = caller_id_receiver()
        self._position = -len(self.unread) // 2
        self._heard_key: tuple[Key, int] | None = None
        self._source_gives_keys = False

    @property
    def faults(self) -> dict[str, str]:
        return self._analogue.faults if self._analogue else {}

    def analyse(self) -> list[Event]:
        """Takes the whole blocks that have gathered."""
        events: list[Event] = []
        unread, whole = self.unread, len(self.unread) // BLOCK_BYTES * BLOCK_BYTES
        for at in range(0, whole, BLOCK_BYTES):
            events += self._analyse_block(unread[at : at + BLOCK_BYTES])
        self.unread = unread[whole:]
        return events

    def finish(self) -> list[Event]:
        """Hears a key or a caller ID that ends with the stream."""
        block = self.unread.ljust(BLOCK_BYTES, b"\0")
        return self._wanted([*self._keys.feed(block), *self._hear_caller_id(block)])

    def admits(self, key: Key) -> bool:
        """For a key that the source itself reports. Its tone may be in the audio too, and must not count twice."""
        heard, self._heard_key, self._source_gives_keys = self._heard_key, None, True
        return self.line.dtmf and not (heard and heard[0] == key and self._position - heard[1] < _SAME_PRESS_SAMPLES)

    def _analyse_block(self, block: bytes) -> list[Event]:
        self._position += BLOCK_SAMPLES
        meter = self._meter
        self.stream.level = meter.measure(block)
        if self._tones.country != self.line.country:
            self._tones = ToneDetector(self.line.country)
        events: list[Event] = [*self._keys.feed(block), *self._tones.feed(block), *self._hear_caller_id(block)]
        if self._analogue:
            events += self._analogue.feed(block, meter.decibels, meter.is_sound)
        # A prompt keeps a call going, but the echo of its last words must not start the next.
        if self.calls and (boundary := self.calls.feed(self.calls.in_call if self.echo else meter.is_sound, events)):
            if isinstance(boundary, CallStart):
                boundary.samples_ago = min(boundary.samples_ago, self._position)
                self._tones.forget()
            events.insert(len(events) if isinstance(boundary, CallEnd) else 0, boundary)
        return self._wanted(events) if events else events

    def _hear_caller_id(self, block: bytes) -> list[Event]:
        if _FAINT_DB[0] < self._meter.decibels < _FAINT_DB[1]:
            block = (np.frombuffer(block, np.int16) * _FAINT_GAIN).tobytes()
        self._caller_id.feed(block)
        if not self._caller_id.heard:
            return []
        return [caller for message in self._caller_id.take() if (caller := caller_id.from_message(message))]

    def _wanted(self, events: list[Event]) -> list[Event]:
        if self._source_gives_keys or not self.line.dtmf:
            return [event for event in events if not isinstance(event, Key)]
        for event in events:
            if isinstance(event, Key):
                self._heard_key = event, self._position
        return events
