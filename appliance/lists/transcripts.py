"""Hears a list's phrases in a transcript, as if the hearing were perfect."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from appliance.lists.plurals import stem
from appliance.lists.recorded_call import Heard
from appliance.lists.rules import ReadList
from appliance.speech.model import Model
from appliance.speech.spotting import Hit
from appliance.speech.text_spotting import TextSpotter

_LETTER_SECONDS = 0.068  # with the space after each word, about 170 words a minute
_TURN_SECONDS = 0.6


class Turn(NamedTuple):
    side: str | None
    text: str


@dataclass(frozen=True, slots=True)
class SpokenTurn:
    side: str | None
    words: Sequence[str]
    stems: Sequence[str]
    start: float
    end: float


def speak(model: Model, turns: Sequence[Turn]) -> list[SpokenTurn]:
    """A transcript has no times, so it is given those of talk at a usual pace."""
    spoken, start = [], 0.0
    for side, text in turns:
        words = model.words_of(text)
        end = start + _LETTER_SECONDS * (sum(map(len, words)) + len(words))
        spoken.append(SpokenTurn(side, words, list(map(stem, words)), start, end))
        start = end + _TURN_SECONDS
    return spoken


class TranscriptListener:
    def __init__(self, model: Model, lists: Sequence[ReadList]) -> None:
        self._spotters = [
            (TextSpotter(model, patterns, stem), each.rule.list.name, is_exception)
            for each in lists
            for patterns, is_exception in ((each.exceptions, True), (each.phrases, False))
            if patterns
        ]

    def hear(self, turns: Sequence[SpokenTurn]) -> list[Heard]:
        heard = []
        for turn in turns:
            letters: list[int] = []
            for spotter, name, is_exception in self._spotters:
                for phrase, wording, first, last in spotter.find(turn.stems):
                    letters = letters or [0, *accumulate(map(len, turn.words))]
                    start, end = (round(turn.start + _LETTER_SECONDS * (letters[at] + at), 2) for at in (first, last))
                    heard.append(
                        Heard(Hit(phrase, start, end, end, 1.0, 0.0, wording, name, is_exception), 0, turn.side)
                    )
        return sorted(heard, key=_order)


def _order(heard: Heard) -> float:
    """As from the decoder, an exception comes before whatever it overlaps."""
    return heard.hit.start if heard.hit.is_exception else heard.hit.end
