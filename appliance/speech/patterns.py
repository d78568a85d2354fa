"""What is spotted: phrases that may offer alternatives and optional words, each with every way to say it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple

from appliance.errors import UserError
from appliance.speech.collector import collector_paused
from appliance.speech.model import DEFAULT_MODEL, Model
from appliance.speech.pattern_syntax import Shape, is_pattern, read_shape
from appliance.speech.phrases import Phrase, check_count, pronounce_phrases, without_phones

_BATCH_CHARACTERS = 200_000  # so that a list past the limit is refused before all of it is pronounced


class PatternStep(NamedTuple):
    source: int
    words: Phrase


@dataclass(frozen=True, slots=True)
class Pattern:
    """A Shape whose runs are pronounced. A phrase without choices is a pattern of one step."""

    text: str  # as the user spelled it, less any pronunciations in brackets
    places: tuple[tuple[PatternStep, ...], ...]
    ends: tuple[int, ...]

    @property
    def steps(self) -> Iterator[PatternStep]:
        return (step for steps in self.places for step in steps)

    @property
    def sound(self) -> object:
        """The same for patterns that differ only in capitals or punctuation."""
        return tuple(tuple((step.source, step.words.items) for step in steps) for steps in self.places), self.ends

    @property
    def shortest(self) -> Phrase:
        """Its wording of the fewest sounds."""
        if len(self.places) == 2 and len(self.places[1]) == 1:
            return self.places[1][0].words
        best = [Phrase("", ())]
        for steps in self.places[1:]:
            best.append(min((best[source] + words for source, words in steps), key=_length))
        return min((best[end] for end in self.ends), key=_length)


@collector_paused()
def pronounce_patterns(model: Model, texts: Sequence[str]) -> list[Pattern]:
    """A Pattern for each text; UserError names the first that is malformed, cannot be pronounced or is too much."""
    check_count(texts)
    patterns, sounds = [], 0
    for batch in _batches(texts):
        shapes = [read_shape(text) for text in batch]
        said = _pronounce_runs(model, batch, shapes)
        for text, shape in zip(batch, shapes, strict=True):
            places = tuple(tuple(PatternStep(run.source, said[run.text]) for run in runs) for runs in shape.places)
            patterns.append(Pattern(without_phones(text), places, shape.ends))
            sizes = [said[run.text].sound_count for runs in shape.places for run in runs]
            sounds += sum(sizes) + model.choice_sounds * (len(sizes) - 1)
            if sounds > model.most_sounds:
                raise UserError(
                    f"phrase {text[:60]!r}: with this one, number {len(patterns)}, the phrases pass the limit of "
                    f"{model.most_sounds} sounds in all; {_way_out(model)}"
                )
    return patterns


def _way_out(model: Model) -> str:
    if model.most_sounds < Model.most_sounds:
        return f"a Gaussian model holds far fewer than a neural one, so use the model {DEFAULT_MODEL}, or fewer phrases"
    return "use fewer phrases, or shorter ones"


def distinct(patterns: Sequence[Pattern]) -> list[Pattern]:
    """Of those that differ only in capitals or punctuation, the first."""
    first: dict[object, Pattern] = {}
    for pattern in patterns:
        first.setdefault(pattern.sound, pattern)
    return list(first.values())


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Few and large, as each may have to start espeak-ng."""
    ends = accumulate(map(len, texts))
    return (list(batch) for _, batch in groupby(texts, lambda _: next(ends) // _BATCH_CHARACTERS))


def _pronounce_runs(model: Model, texts: Sequence[str], shapes: Sequence[Shape]) -> dict[str, Phrase]:
    runs = list(dict.fromkeys(run.text for shape in shapes for runs in shape.places for run in runs))
    try:
        return dict(zip(runs, pronounce_phrases(model, runs), strict=True))
    except UserError as error:
        if len(texts) == 1:
            if is_pattern(texts[0]):
                raise UserError(f"in {texts[0]!r}: {error}") from None
            raise
    half = len(texts) // 2  # until the text to blame is alone, or the runs are few enough
    return _pronounce_runs(model, texts[:half], shapes[:half]) | _pronounce_runs(model, texts[half:], shapes[half:])


def _length(phrase: Phrase) -> int:
    return len(phrase.likeliest_phones)
