"""What an adapted model has gained over the one that it started from, on held-out speech."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from appliance.measuring.accuracy import Tally
from appliance.speech.decoder import Decoder
from appliance.speech.model import RATE, Model
from appliance.speech.phrase_review import SHORTEST_SAFE
from appliance.speech.spotting import DEFAULT_THRESHOLD, Hit, compile_phrases
from appliance.training.noises import Noises
from appliance.training.phone_errors import phone_error
from appliance.training.phrase_trials import Spoken, on_a_line

_WORDS = 100


def gain_lines(before: Model, after: Model, speech: Sequence[Spoken], noises: Noises) -> Iterator[str]:
    errors = [phone_error(model, speech, noises) for model in (before, after)]
    yield f"{'Held-out speakers, through simulated lines':<44}{'before':>8}{'after':>8}"
    yield _row("Sounds wrong", [f"{error:.1%}" for error in errors])
    if words := _commonest_words(before, speech):
        tallies = [_tally(model, words, speech, noises) for model in (before, after)]
        found = [[tally.errors(word, DEFAULT_THRESHOLD) for word in words] for tally in tallies]
        spoken = sum(each.spoken for each in found[0])
        yield f"Spotting their {len(words)} commonest long words, said {spoken} times"
        yield _row("  equal error", [f"{tally.curve().equal_errors() / spoken:.1%}" for tally in tallies])
        yield _row("  missed at the default threshold", [str(sum(each.misses for each in own)) for own in found])
        yield _row("  false alarms there", [str(sum(each.false_alarms for each in own)) for own in found])
    if errors[1] >= errors[0]:
        yield "It has gained nothing, so keep the model that it started from. More speakers help most."


def _row(title: str, figures: list[str]) -> str:
    return f"{title:<44}{figures[0]:>8}{figures[1]:>8}"


def _commonest_words(model: Model, speech: Sequence[Spoken]) -> list[str]:
    """Less those that share their sound with another, as a hit on that would count as false."""
    counts = Counter(word for each in speech for word in each.words)
    sounds = {word: ways[0] for word, ways in model.pronounce(counts).items()}
    sharing = Counter(sounds.values())
    fit = (word for word, _ in counts.most_common() if len(sounds[word]) >= SHORTEST_SAFE)
    return [word for word in fit if sharing[sounds[word]] == 1][:_WORDS]


def _tally(model: Model, words: list[str], speech: Sequence[Spoken], noises: Noises) -> Tally:
    plan, decoder, tally, rng = compile_phrases(model, words, 0), Decoder(model), Tally(), np.random.default_rng(0)
    for each in speech:
        audio = on_a_line(rng, each.audio, noises)
        hits = [hit for _, hit in decoder.decode(plan, [audio[:, None]]) if isinstance(hit, Hit)]
        tally.add(Counter(word for word in each.words if word in words), hits, len(audio) / RATE)
    return tally
