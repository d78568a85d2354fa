"""Hears a country's call progress tones, and fax machines."""

from collections import deque
from functools import cache

import numpy as np

from firmware_iface.audio import RATE
from firmware_iface.countries import country_of
from firmware_iface.events import Tone
from firmware_iface.national_tones import NationalTone
from firmware_iface.signals.spandsp import Pattern, tone_receiver

_STEADY_MILLISECONDS = 1000
_LONG_CYCLE_MILLISECONDS = 2500
_FAX: tuple[Pattern, ...] = (((1100, 0, 400, 620), (0, 0, 2500, 0)), ((2100, 0, 1500, 0),))
_CALL_ENDERS = ("dial", "busy", "congestion")
_SAME_HERTZ, _APART_HERTZ, _CLOSE_PAIR_HERTZ = 10, 40, 50
_REPEAT_SAMPLES = 8 * RATE
_PURITY_BLOCKS, _PURITY_POINTS = 16, 8192
_PURITY, _PURITY_HERTZ, _HUM_HERTZ = 0.85, 20, 200


class ToneDetector:
    def __init__(self, country: str) -> None:
        self.country = country
        self._receivers = [(tone_receiver(patterns), names) for patterns, names in _banks(country)]
        self._matches: list[str | None] = [None] * len(self._receivers)
        self._recent: deque[bytes] = deque(maxlen=_PURITY_BLOCKS)
        self._sounding = False
        self._reported: str | None = None
        self._samples_since = 0

    def feed(self, block: bytes) -> list[Tone]:
        """A tone is reported when it begins, and not again while it goes on."""
        self._recent.append(block)
        for number, (receiver, names) in enumerate(self._receivers):
            receiver.feed(block)
            if receiver.heard:
                index, _ = receiver.take()[-1]
                self._matches[number] = names[index] if index >= 0 else None
        self._sounding = self._reported is not None and self._reported in self._matches
        if self._sounding:
            self._samples_since = 0
        elif heard := next(filter(self._is_pure, filter(None, self._matches)), None):
            self._reported, self._sounding, self._samples_since = heard, True, 0
            return [Tone(heard)]
        elif self._reported:
            self._samples_since += len(block) // 2
            if self._samples_since > _REPEAT_SAMPLES:
                self._reported = None
        return []

    @property
    def is_sounding(self) -> bool:
        """A reported tone is going on, in its cadence."""
        return self._sounding

    def forget(self) -> None:
        """The next call's tones are news, even the one on which the last call ended."""
        self._reported, self._sounding, self._matches = None, False, [None] * len(self._receivers)

    def _is_pure(self, name: str) -> bool:
        """spandsp takes all that is not the tone for its pauses, so syllables can pass for a quick cadence."""
        if name not in _CALL_ENDERS:
            return True
        power = np.abs(np.fft.rfft(np.frombuffer(b"".join(self._recent), np.int16), _PURITY_POINTS)) ** 2
        hertz = np.fft.rfftfreq(_PURITY_POINTS, 1 / RATE)
        least = _PURITY * power[hertz > _HUM_HERTZ].sum()
        return any(
            power[np.abs(hertz[:, None] - sent.hertz).min(axis=1) < _PURITY_HERTZ + sent.modulation].sum() > least
            for sent in country_of(self.country).tones
            if sent.name == name
        )


@cache
def _banks(country: str) -> list[tuple[tuple[Pattern, ...], list[str]]]:
    """The patterns of each receiver, and their names. Most countries need one receiver.

    Filters that are closer than they are wide share a tone's energy, so that none of them hears it.
    """
    sent = sorted(country_of(country).tones, key=lambda tone: (tone.modulation, tone.name != "busy"))
    has_singles = any(len(tone.hertz) == 1 for tone in sent)
    banks: list[list[tuple[tuple[int, ...], NationalTone]]] = []
    for tone in sent:
        # Next to a filter for one of its own frequencies, a close pair is heard now as one tone and now as two.
        blurs = has_singles and len(tone.hertz) > 1 and tone.hertz[1] - tone.hertz[0] <= _CLOSE_PAIR_HERTZ
        for hertz in (tone.hertz, (sum(tone.hertz) // 2,)) if blurs else (tone.hertz,):
            for bank in banks:
                filters = list(dict.fromkeys(each for heard, _ in bank for each in heard))
                snapped = {next((one for one in filters if abs(one - each) <= _SAME_HERTZ), each) for each in hertz}
                others, new = set(filters) - snapped, sorted(snapped.difference(filters))
                if all(abs(one - each) >= _APART_HERTZ + tone.modulation for one in others for each in snapped):
                    # spandsp hears a pair only in the order in which its filters were made.
                    bank.append((tuple(each for each in filters + new if each in snapped), tone))
                    break
            else:
                banks.append([(hertz, tone)])
    return [
        ((*(_pattern(hertz, tone, sent) for hertz, tone in bank), *_FAX), [tone.name for _, tone in bank] + ["fax"] * 2)
        for bank in banks
    ]


def _pattern(hertz: tuple[int, ...], tone: NationalTone, others: list[NationalTone]) -> Pattern:
    """Short cadences must repeat, as one cycle of them may be the start of another tone."""
    first, second = (*hertz, 0)[:2]
    if not tone.milliseconds:
        alike = (other for other in others if abs(other.hertz[0] - tone.hertz[0]) <= _CLOSE_PAIR_HERTZ)
        bursts = (_longest(length) + 50 for other in alike for length in other.milliseconds[::2])
        return ((first, second, max([_STEADY_MILLISECONDS, *bursts]), 0),)
    cycles = 1 if sum(tone.milliseconds) > _LONG_CYCLE_MILLISECONDS or len(tone.milliseconds) > 4 else 2
    return tuple(
        (0 if step % 2 else first, 0 if step % 2 else second, round(0.85 * length) - 20, _longest(length))
        for step, length in enumerate(tone.milliseconds * cycles)
    )


def _longest(milliseconds: int) -> int:
    return round(1.15 * milliseconds) + 20
