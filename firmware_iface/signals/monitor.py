"""Runs every detector that suits a source over one stream's audio."""

from itertools import cycle

from firmware_iface import caller_id
from firmware_iface.audio import FRAME_BYTES, RATE
from firmware_iface.behaviour import Address, Calls
from firmware_iface.events import CallerId, CallStart, Event, Key, Stream, Tone
from firmware_iface.settings import LineSettings, SourceSettings
from firmware_iface.signals.analogue import AnalogueWatch
from firmware_iface.signals.call_guesser import CallGuesser, EndGuesser
from firmware_iface.signals.echo import EchoSuppressor
from firmware_iface.signals.fsk import CallerIdMessage, FskReader
from firmware_iface.signals.keys import KeyDetector
from firmware_iface.signals.meter import BLOCK_SAMPLES, Meter
from firmware_iface.signals.ring import RingDetector
from firmware_iface.signals.tones import ToneDetector

BLOCK_BYTES = 2 * BLOCK_SAMPLES

_TAP_SILENCE_SECONDS, _MODEM_SILENCE_SECONDS = 15.0, 30.0
_SAME_PRESS_SAMPLES = RATE // 2
_SURE_BURST_BLOCKS = 4

_head_starts = cycle(range(0, BLOCK_BYTES - FRAME_BYTES + 1, FRAME_BYTES))


class Monitor:
    def __init__(self, stream: Stream, source: SourceSettings, line: LineSettings) -> None:
        self.stream = stream
        self.line = line
        # Lines that start together begin with different lengths of silence, so their blocks fill in different periods.
        self.unread = bytes(next(_head_starts))
        """Audio is gathered here, as the detectors cost far less on a block than on each of its frames."""
        self.echo: EchoSuppressor | None = None
        self.calls: EndGuesser | None = None
        self.hears_caller_id = True
        """Not where a PBX or SIP has said who is calling: one in the audio could only be the caller's own work."""
        self._analogue: AnalogueWatch | None = None
        self._rings: RingDetector | None = None
        if source.behaviour.calls is Calls.INFERRED:
            self.calls = CallGuesser(_TAP_SILENCE_SECONDS)
        elif source.behaviour.calls is Calls.END_INFERRED:
            self.calls = EndGuesser(_MODEM_SILENCE_SECONDS)
        if source.behaviour.analogue:
            self._rings = RingDetector()
            # An idle G.711 channel is perfectly still.
            is_card = source.behaviour.address is Address.SOUND_CARD
            self._analogue = AnalogueWatch(can_die=is_card and source.format not in ("MU_LAW", "A_LAW"))
        self._meter = Meter()
        self._keys = KeyDetector()
        self._tones = ToneDetector(line.country)
        self._fsk = FskReader()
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
        return self._wanted([*self._keys_in(block), *self._caller_in(self._fsk.finish(block))])

    def admits(self, key: Key) -> bool:
        """For a key that the source itself reports. Its tone may be in the audio too, and must not count twice."""
        heard, self._heard_key, self._source_gives_keys = self._heard_key, None, True
        return self.line.dtmf and not (heard and heard[0] == key and self._position - heard[1] < _SAME_PRESS_SAMPLES)

    def _analyse_block(self, block: bytes) -> list[Event]:
        self._position += BLOCK_SAMPLES
        meter = self._meter
        self.stream.level = meter.measure(block, in_bands=self.hears_caller_id)
        if self._tones.country != self.line.country:
            self._tones = ToneDetector(self.line.country)
        events: list[Event] = [*self._keys_in(block), *self._tones.feed(block)]
        if message := self.hears_caller_id and self._fsk.feed(block, meter):
            events += self._caller_in(message)
        if self._analogue and self._rings:
            events += self._rings.feed(block, meter, clipped=self._analogue.suspects_clipping)
            if events and any(isinstance(event, CallerId) for event in events):
                self._rings.take_as_quiet()
            self._analogue.feed(block, meter, excused=bool(message or self._rings.periodic_blocks))
            if self.calls:
                events = self._with_boundaries(self.calls, self._rings, events)
        return self._wanted(events) if events else events

    def _with_boundaries(self, calls: EndGuesser, rings: RingDetector, signals: list[Event]) -> list[Event]:
        # A prompt keeps a call going, but the echo of its last words must not start the next.
        playing = self.echo is not None
        is_not_talk = playing or rings.periodic_blocks > 0 or self._fsk.blocks >= _SURE_BURST_BLOCKS
        events = calls.feed(self._meter, signals, held=playing or self._tones.is_sounding, is_not_talk=is_not_talk)
        for event in events:
            if isinstance(event, CallStart):
                event.samples_ago = min(event.samples_ago, self._position)
                if event.cause == "caller ID":
                    rings.count_anew()
                if not any(isinstance(signal, Tone) for signal in signals):
                    self._tones.forget()
        return events

    def _keys_in(self, block: bytes) -> list[Key | CallerId]:
        if self.hears_caller_id:
            return self._keys.feed(block)
        if self._source_gives_keys or not self.line.dtmf:
            return []
        return [heard for heard in self._keys.feed(block) if isinstance(heard, Key)]

    def _caller_in(self, message: CallerIdMessage | None) -> list[CallerId]:
        if not message or not (caller := caller_id.from_message(message.data, self.line.country)):
            return []
        caller.waiting = not message.on_hook and self.calls is not None and self.calls.is_waiting_call()
        return [caller]

    def _wanted(self, events: list[Event]) -> list[Event]:
        if self._source_gives_keys or not self.line.dtmf:
            return [event for event in events if not isinstance(event, Key)]
        for event in events:
            if isinstance(event, Key):
                self._heard_key = event, self._position
        return events
