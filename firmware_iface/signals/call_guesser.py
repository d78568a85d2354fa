"""Infers from the audio when calls begin and end, on lines that do not say."""

from collections.abc import Sequence

from firmware_iface.events import CallEnd, CallerId, CallStart, Event, Key, Ring, Tone
from firmware_iface.signals.meter import BLOCK_SAMPLES, BLOCK_SECONDS, Meter

_PRE_ROLL_SAMPLES = 2400
_MOST_BLOCKS_AGO = round(3 / BLOCK_SECONDS)
_WORD_GAP_SECONDS = 0.5
_CONFIRMING_SECONDS = 0.3
_OWN_DIAL_TONE_SECONDS = 5.0
_TONE_OVER_SECONDS = 1.0
_CALLER_ID_TO_RING_SECONDS = 6.0
_RING_TO_CALLER_ID_SECONDS = 8.0
_EXCHANGES_KEYS = "ABD"  # They open a caller ID, and no telephone has them.


class EndGuesser:
    """For a line that knows when its call begins."""

    def __init__(self, silence_seconds: float) -> None:
        self.in_call = True
        self._silence_seconds = silence_seconds
        self._age = _OWN_DIAL_TONE_SECONDS
        self._quiet = 0.0

    def feed(self, meter: Meter, signals: Sequence[Event], *, held: bool, is_not_talk: bool) -> list[Event]:
        """Returns the signals with any boundaries in their places.

        `held`: a tone or a prompt keeps a call going. `is_not_talk`: the sound is a ring, a caller ID or an echo.
        """
        return [*signals, *self._judge_end(meter.is_talk or held, signals)]

    def end(self, cause: str) -> CallEnd:
        self.in_call = False
        return CallEnd(cause, inferred=True)

    def is_waiting_call(self) -> bool:
        """Whether a caller ID in the form for a phone in use is a second caller's."""
        return True

    def _judge_end(self, alive: bool, signals: Sequence[Event]) -> list[CallEnd]:
        if not self.in_call:
            return []
        self._age += BLOCK_SECONDS
        self._quiet = 0.0 if alive or signals else self._quiet + BLOCK_SECONDS
        for signal in signals:
            if isinstance(signal, Tone) and self._ends_call(signal):
                return [self.end(f"{signal.name} tone")]
        return [self.end("silence")] if self._quiet > self._silence_seconds else []

    def _ends_call(self, tone: Tone) -> bool:
        return tone.name in ("busy", "congestion") or (tone.name == "dial" and self._age >= _OWN_DIAL_TONE_SECONDS)


class CallGuesser(EndGuesser):
    """For a tap. Only talk and the exchange's signals begin a call or keep it going; clicks and hum do not."""

    def __init__(self, silence_seconds: float) -> None:
        super().__init__(silence_seconds)
        self.in_call = False
        self._may_resume = False
        """The last call ended in silence, which may have been only a pause."""
        self._after_tone = False
        """The tone that ended the last call is still sounding, and must not start another."""
        self._caller: CallerId | None = None
        self._announced = self._rang = False
        """The exchange began this call; and it has rung."""
        self._blocks_since_onset = self._samples_since_end = 0
        self._since_sound = 0.0
        self._since_talk: float | None = None

    def feed(self, meter: Meter, signals: Sequence[Event], *, held: bool, is_not_talk: bool) -> list[Event]:
        self._samples_since_end += BLOCK_SAMPLES
        self._follow_sound(meter, is_not_talk)
        events: list[Event] = []
        for signal in signals:
            if cause := self._cause_of_new_call(signal):
                events += [self.end(cause)] if self.in_call else []
                events.append(self._start(cause, certain=True, announced=not isinstance(signal, Tone)))
            elif not self.in_call and (isinstance(signal, Key) or signal in (Tone("ringback"), Tone("fax"))):
                events.append(self._start("dialling" if isinstance(signal, Key) else "sound"))
            elif not self.in_call and isinstance(signal, Tone):
                self._may_resume, self._after_tone = False, True  # Busy: whoever was waiting has hung up.
            self._rang |= isinstance(signal, Ring)
            self._caller = signal if isinstance(signal, CallerId) and not signal.waiting else self._caller
            events.append(signal)
        if self.in_call:
            return events + self._judge_end(meter.is_talk or held, signals)
        if not is_not_talk and self._since_talk is not None and self._since_talk > _CONFIRMING_SECONDS:
            events.append(self._start("sound"))
        return events

    def end(self, cause: str) -> CallEnd:
        self._may_resume, self._after_tone = cause == "silence", cause.endswith("tone")
        self._since_talk, self._samples_since_end = None, 0
        return super().end(cause)

    def is_waiting_call(self) -> bool:
        return self.in_call and not self._awaits_caller_id()

    def _follow_sound(self, meter: Meter, is_not_talk: bool) -> None:
        """Keeps track of when the present sound began, and for how long it has been known to be talk."""
        self._since_sound = 0.0 if meter.outlasts_click else self._since_sound + BLOCK_SECONDS
        self._after_tone &= self._since_sound < _TONE_OVER_SECONDS
        if self._since_sound > _WORD_GAP_SECONDS:
            self._blocks_since_onset = meter.sound_blocks
        else:
            self._blocks_since_onset = min(self._blocks_since_onset + 1, _MOST_BLOCKS_AGO)
        if self.in_call or self._after_tone or is_not_talk:
            self._since_talk = None
        elif self._since_talk is not None:
            self._since_talk += BLOCK_SECONDS
        elif meter.is_talk:
            self._since_talk = 0.0

    def _cause_of_new_call(self, signal: Event) -> str | None:
        match signal:
            case Ring(count):
                follows_id = self._announced and not self._rang and self._age < _CALLER_ID_TO_RING_SECONDS
                return None if self.in_call and (count > 1 or follows_id) else "ring"
            case CallerId(waiting=False):
                return None if self.in_call and self._awaits_caller_id() else "caller ID"
            case Key(key) if key in _EXCHANGES_KEYS and not self.in_call:
                return "caller ID"
            case Tone("dial") if not self.in_call:
                return "dial tone"
        return None

    def _awaits_caller_id(self) -> bool:
        return self._announced and not self._caller and self._age < _RING_TO_CALLER_ID_SECONDS

    def _start(self, cause: str, *, certain: bool = False, announced: bool = False) -> CallStart:
        self.in_call, self._announced, self._rang, self._caller = True, announced, False, None
        self._age = self._quiet = 0.0
        samples_ago = min(self._blocks_since_onset * BLOCK_SAMPLES + _PRE_ROLL_SAMPLES, self._samples_since_end)
        return CallStart(cause, True, samples_ago=samples_ago, certain=certain or not self._may_resume)
