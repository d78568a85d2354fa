"""Hears a country's call progress tones, and fax machines."""

from collections import deque

import numpy as np

from firmware_iface.audio import RATE
from firmware_iface.countries import Cadence, Country, country_of
from firmware_iface.events import Tone
from firmware_iface.signals.spandsp import Pattern, tone_receiver

_STEADY_MILLISECONDS = 1000
_LONG_CYCLE_MILLISECONDS = 2500
_FAX: tuple[Pattern, ...] = (((1100, 0, 400, 620), (0, 0, 2500, 0)), ((2100, 0, 1500, 0),))
_FILTER_HERTZ = 20
_REPEAT_SAMPLES = 8 * RATE
_PURITY_BLOCKS, _PURITY_POINTS = 16, 8192
_PURITY, _PURITY_HERTZ, _HUM_HERTZ = 0.85, 20, 200


class ToneDetector:
    def __init__(self, country: str) -> None:
        self.country = country
        sent = country_of(country)
        tones = _as_filters_hear(sent)
        patterns = (
            _pattern(tones.dial, _shortest_dial_tone(tones.dial, tones.ringback)),
            *map(_pattern, (tones.ringback, tones.busy, tones.congestion)),
            *_FAX,
        )
        self._receivers = [(tone_receiver(patterns), ["dial", "ringback", "busy", "congestion", "fax", "fax"])]
        if (pair := tones.ringback.hertz)[1:] and tones.busy.hertz == pair[:1]:
            # Next to a filter for one of its own frequencies, a close pair is heard now as one tone and now as two.
            middle = Cadence((sum(pair) // 2,), tones.ringback.milliseconds)
            self._receivers.append((tone_receiver((_pattern(middle), *_FAX)), ["ringback", "fax", "fax"]))
        self._call_enders = {"dial": sent.dial.hertz, "busy": sent.busy.hertz, "congestion": sent.congestion.hertz}
        self._recent: deque[bytes] = deque(maxlen=_PURITY_BLOCKS)
        self._sounding: str | None = None
        self._reported: str | None = None
        self._samples_since = 0

    def feed(self, block: bytes) -> list[Tone]:
        """A tone is reported when it begins, and not again while it goes on."""
        self._recent.append(block)
        for receiver, names in self._receivers:
            receiver.feed(block)
            if receiver.heard:
                index, _ = receiver.take()[-1]
                self._sounding = names[index] if index >= 0 else None
        if self._sounding and self._sounding == self._reported:
            self._samples_since = 0
        elif self._sounding and self._is_pure(self._sounding):
            self._reported, self._samples_since = self._sounding, 0
            return [Tone(self._reported)]
        elif self._reported:
            self._samples_since += len(block) // 2
            if self._samples_since > _REPEAT_SAMPLES:
                self._reported = None
        return []

    @property
    def is_sounding(self) -> bool:
        """A reported tone is going on, in its cadence."""
        return self._reported is not None and self._sounding == self._reported

    def forget(self) -> None:
        """The next call's tones are news, even the one on which the last call ended."""
        self._reported = self._sounding = None

    def _is_pure(self, name: str) -> bool:
        """spandsp takes all that is not the tone for its pauses, so syllables can pass for a quick cadence."""
        if name not in self._call_enders:
            return True
        power = np.abs(np.fft.rfft(np.frombuffer(b"".join(self._recent), np.int16), _PURITY_POINTS)) ** 2
        hertz = np.fft.rfftfreq(_PURITY_POINTS, 1 / RATE)
        in_tone = sum(power[np.abs(hertz - each) < _PURITY_HERTZ].sum() for each in self._call_enders[name])
        return bool(in_tone > _PURITY * power[hertz > _HUM_HERTZ].sum())


def _as_filters_hear(tones: Country) -> Country:
    """Filters that are closer than they are wide would share a tone's energy, so that none of them heard it."""

    def merged(cadence: Cadence) -> Cadence:
        hertz = (busy if abs(each - busy) <= _FILTER_HERTZ else each for each in cadence.hertz)
        return cadence._replace(hertz=tuple(dict.fromkeys(hertz)))

    busy = tones.busy.hertz[0]
    return tones._replace(dial=merged(tones.dial), ringback=merged(tones.ringback))


def _shortest_dial_tone(dial: Cadence, ringback: Cadence) -> int:
    return max(_STEADY_MILLISECONDS, _longest(ringback.milliseconds[0]) + 50 if dial.hertz == ringback.hertz else 0)


def _pattern(cadence: Cadence, steady_milliseconds: int = _STEADY_MILLISECONDS) -> Pattern:
    """Short cadences must repeat, as one cycle of them may be the start of another tone."""
    first, second = (*cadence.hertz, 0)[:2]
    if not cadence.milliseconds:
        return ((first, second, steady_milliseconds, 0),)
    cycles = 1 if sum(cadence.milliseconds) > _LONG_CYCLE_MILLISECONDS else 2
    return tuple(
        (0 if step % 2 else first, 0 if step % 2 else second, round(0.85 * length) - 20, _longest(length))
        for step, length in enumerate(cadence.milliseconds * cycles)
    )


def _longest(milliseconds: int) -> int:
    return round(1.15 * milliseconds) + 20
