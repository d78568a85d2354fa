"""Whether to believe a grammar's best sentence: by a whole-utterance confidence, or by the three-lag test."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import StrEnum

from appliance.speech.grammars.marks import Kind, Step
from appliance.speech.recognition_settings import RecognitionSettings

_LEAST_PHONES = 2  # the weights are fitted on longer words, and would turn down even a perfect "oh"
_CAUTION = 2.0  # neighbouring frames tell much the same, so scores overstate how sure the model can be
_MORE_LIKELY_SILENCE = math.log(2)  # a pause that loses no more than this is likelier silent than not


class Rejection(StrEnum):
    CONFIDENCE = "confidence"
    LAGS = "lags"


def confidence_terms(path: Sequence[Step], score: float) -> tuple[float, ...]:
    """The logit of the confidence is a weighted sum of these. The path must hold a word.

    A word answers for the pause before it, and the last also for what follows. GARBAGE and weights count for nothing.
    """
    fits, lengths, counted = [], [], 0.0
    for mark, _, reached, _ in path:
        counted += mark.weight
        if mark.kind is Kind.WORD:
            fits.append(reached - counted)
            lengths.append(mark.phones)
        if mark.kind in (Kind.WORD, Kind.GARBAGE):
            counted = reached
    fits[-1] += score - counted
    fit, phones, choice = sum(fits), max(sum(lengths), _LEAST_PHONES), sum(step.mark.choice for step in path)
    worst = min(each / math.sqrt(length) for each, length in zip(fits, lengths, strict=True))
    among_others = any(step.mark.kind is Kind.GARBAGE for step in path)
    shortness = 1 / math.sqrt(phones)
    return 1.0, fit / phones, fit * shortness, worst, shortness, choice / phones, among_others * shortness


def whole_utterance_confidence(settings: RecognitionSettings, terms: Sequence[float]) -> float:
    logit = sum(weight * term for weight, term in zip(settings.confidence_weights, terms, strict=True))
    return 1 / (1 + math.exp(-logit)) if logit > -700 else 0.0


def stray_sound(path: Sequence[Step], score: float) -> float:
    """The most that the path lost in one pause, where it took for silence what may have been a short word."""
    losses, counted = [0.0], 0.0
    for mark, _, reached, began in path:
        if mark.kind in (Kind.WORD, Kind.FILLER):
            losses.append(counted - began)
        counted = reached if mark.kind in (Kind.WORD, Kind.FILLER, Kind.GARBAGE) else counted + mark.weight
    return max(*losses, counted - score)


def shares(gaps: Sequence[float], stray: float = 0.0) -> list[float]:
    """How the confidence is shared among sentences so far behind the best, and one with a word for a stray sound."""
    odds = [math.exp(-gap / _CAUTION) for gap in gaps]
    total = sum(odds) + math.expm1(min(max(stray - _MORE_LIKELY_SILENCE, 0), 100))
    return [each / total for each in odds]


def lag_confidence(settings: RecognitionSettings, count: int, frame_seconds: float) -> float:
    """Falls as the count rises, and is below a half just where the count has passed its limit."""
    limit = round(settings.lag_limit_seconds / frame_seconds) + 0.5
    return limit / (limit + count)
