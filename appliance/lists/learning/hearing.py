"""How a model would hear a transcript: it misses some phrases, is unsure of others, and hears some that are not there.

The constants were measured with a cut-down `en`, on read and synthetic speech through the simulated telephone line.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from appliance.lists.recorded_call import Heard
from appliance.lists.rules import ListRule
from appliance.speech.patterns import Pattern
from appliance.speech.spotting import Hit, PhrasePlan

ANY_VOICE, CLEAR_VOICE = (0.3, 1.2), (1.2, 1.6)  # ranges of clarity, where such speech on a usual line is 1
_LEAST_LOGIT, _LOGIT_A_PHONE, _LOGIT_SPREAD = 1.8, 0.3, 1.7
_SUREST_PHONES = 12  # a longer phrase is no surer, as one of its words may be another
_LETTERS_A_PHONE = 1.35
_FALSE_LOGIT_MEAN = 1.5  # above 0
_TALK_IS_WORSE = 1.2  # times the false hits of read speech: a margin, not a measurement
_TRUSTED_HOURS = 0.5  # of speech, that the estimate from a phrase's length is worth


class SpeechHeard(NamedTuple):
    """What a list's phrases gave on speech that has nothing to do with it."""

    hits: Sequence[Hit]
    hours: float


class FalseHit(NamedTuple):
    phrase: str
    confidence: float | None  # None where it is to be drawn
    an_hour: float


HearSpeech = Callable[[PhrasePlan], SpeechHeard]


def audibility(phones: NDArray[np.integer]) -> NDArray[np.float64]:
    """About how much of its weight a phrase of that length brings when it is said."""
    return np.minimum(phones / 14, 1) * np.minimum(22 / phones, 1)


def false_hits(patterns: Iterable[Pattern], speech: SpeechHeard | None) -> list[FalseHit]:
    """Those that were heard in the speech, and those that a phrase's length lets one expect."""
    hits, hours = speech or ((), 0)
    each = _TALK_IS_WORSE / (hours + _TRUSTED_HOURS)
    expected = ((pattern.text, _false_hits_an_hour(pattern) * _TRUSTED_HOURS) for pattern in patterns)
    return [FalseHit(phrase, None, times * each) for phrase, times in expected] + [
        FalseHit(hit.phrase, hit.confidence, each) for hit in hits
    ]


def _false_hits_an_hour(pattern: Pattern) -> float:
    """Of a confidence above 0.5."""
    return 13 * math.exp(-0.48 * len(pattern.shortest.likeliest_phones))


class Ear:
    def __init__(self, rule: ListRule, false: Iterable[FalseHit]) -> None:
        self._list_name, self._threshold, self._random = rule.list.name, rule.threshold, Random(0)
        self._false = [each for each in false if each.phrase in rule.entries]
        self._rates = list(accumulate(each.an_hour for each in self._false))

    def hear(self, said: Iterable[Heard], seconds: float, clarities: tuple[float, float]) -> list[Heard]:
        clarity, heard = self._random.uniform(*clarities), []
        for hit, channel, side in said:
            phones = min(len(hit.heard) / _LETTERS_A_PHONE, _SUREST_PHONES)
            logit = self._random.gauss(clarity * (_LEAST_LOGIT + _LOGIT_A_PHONE * phones), _LOGIT_SPREAD)
            if (confidence := _confidence(logit)) >= self._threshold and self._random.random() < 0.45 + 0.4 * clarity:
                times = hit.start, hit.end, hit.start if hit.is_exception else hit.end
                unsure = Hit(hit.phrase, *times, confidence, 0, hit.heard, hit.list_name, hit.is_exception)
                heard.append(Heard(unsure, channel, side))
        end = 0.0
        while self._rates and (end := end + self._random.expovariate(self._rates[-1] / 3600)) < seconds:
            [(phrase, measured, _)] = self._random.choices(self._false, cum_weights=self._rates)
            confidence = measured or _confidence(self._random.expovariate(1 / _FALSE_LOGIT_MEAN))
            if confidence >= self._threshold:
                heard.append(Heard(Hit(phrase, end - 0.5, end, end, confidence, 0, phrase, self._list_name), 0, None))
        return sorted(heard, key=lambda each: each.hit.reported)


def _confidence(logit: float) -> float:
    return 0.5 + math.tanh(logit / 2) / 2
