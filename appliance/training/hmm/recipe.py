"""From transcribed speech to tied triphones. Each round is kept in a work folder, so a second run resumes."""

from __future__ import annotations

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.gaussian_model import COMPONENTS
from appliance.speech.language import Language
from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from appliance.speech.triphones import POSITIONS
from appliance.speech.word_graph import Word
from appliance.training.calibration import calibrated
from appliance.training.corpora import CorpusEntry
from appliance.training.hmm.alignment import Indices, evenly
from appliance.training.hmm.export import export
from appliance.training.hmm.features import HOUR, MOST_SECONDS, Arrays, HeardFrames, fingerprint, hear, kept
from appliance.training.hmm.recordings import Unusable, read_speech
from appliance.training.hmm.shortlist import SAMPLE_FRAMES
from appliance.training.hmm.states import TiedStates, estimate
from appliance.training.noises import Noises
from appliance.training.phrase_trials import Spoken
from appliance.training.rejection_fit import with_rejection_fitted

PAPERS_STATES = 2510
_WORK_VERSION = 1  # of the rounds in a work folder; those of another are done again
_FRAMES_A_STATE = 1000
_LEAST_FRAMES = 9000
_HELD_OUT_EVERY = 16
_CALIBRATION_SECONDS, _CALIBRATION_LISTS = 1500, 16  # a table of scores takes a megabyte a second
# Hours of speech, whether states are tied triphones, and Gaussians in a state. Early rounds need little of each.
_ROUNDS = (
    *[(0.6, False, components) for components in (1, 1, 1, 2, 2, 2, 4, 4)],
    *[(hours, True, 2) for hours in (1.5, 3.0)],
    *[(np.inf, True, components) for components in (4, COMPONENTS)],
)

log = logging.getLogger(__name__)
Transcripts = dict[CorpusEntry, list[Word]]


@dataclass(frozen=True)
class Recipe:
    language: Language
    states: int | None = None  # None picks a number that suits the corpus
    mumble: str = "loop"
    shortlisted: bool = True
    simulate_line: bool = True


def train(utterances: list[CorpusEntry], noise_folders: Sequence[Path], work: Path, recipe: Recipe) -> ModelFile:
    transcripts = _transcripts(recipe.language, utterances)
    learned, held_out = _hold_out(random.Random(0).sample(list(transcripts), len(transcripts)))
    noises = Noises(noise_folders, np.random.default_rng(0))
    heard, name = hear(learned, noises if recipe.simulate_line else None, work)
    if (frames := sum(len(each.frames) for each in heard)) < _LEAST_FRAMES:
        raise UserError(
            "there is too little usable speech with transcripts; training needs minutes of it, at the least"
        )
    name = fingerprint(name, _WORK_VERSION, recipe.language.tables, [transcripts[each.utterance] for each in heard])
    copies = round(len(heard) / len({each.utterance for each in heard}))
    states: TiedStates | None = None
    for number, (hours, tied, components) in enumerate(_ROUNDS, 1):
        some = heard[: int(np.searchsorted(np.cumsum([len(each.frames) for each in heard]), hours * HOUR)) + 1]
        size = sum(len(each.frames) for each in some)
        suitable = min(size // copies // _FRAMES_A_STATE, PAPERS_STATES)
        asked = recipe.states if number == len(_ROUNDS) else None
        most_states = (asked or suitable) if tied else 0
        name = fingerprint(name, hours, most_states, components)
        make = partial(_round, recipe.language, states, some, transcripts, most_states, components)
        stored = kept(work / f"round-{name}.npz", make)
        states = TiedStates.restored(recipe.language, stored)
        sizes = number, len(_ROUNDS), size / HOUR, *states.mixtures.log_weights.shape
        log.info("round %d of %d: %.1f hours, %d states of %d Gaussians", *sizes)
    assert states
    used = {heard[index].utterance.path for index in stored["used"]}
    for path in sorted({each.utterance.path for each in heard} - used):
        log.warning("%s: left out: its transcript does not fit what is said", path)
    if unsaid := [recipe.language.phones[phone] for phone in stored["unsaid"]]:
        log.warning("no recording holds these phones, so phrases with them will be heard badly: %s", " ".join(unsaid))
    sample = np.concatenate([states.transformed(each.frames, frames // SAMPLE_FRAMES + 1) for each in heard])
    return _calibrated(export(states, sample, recipe.mumble, recipe.shortlisted), held_out, transcripts, noises)


def _transcripts(language: Language, utterances: list[CorpusEntry]) -> Transcripts:
    written = {
        each: [word for readings in language.readings(each.text) for word in readings[0].split()]
        for each in utterances
        if each.text
    }
    if not written:
        raise UserError("none of the recordings has a transcript")
    if untold := [each.path for each in utterances if not each.text]:
        log.warning("%s: left out: it has no transcript (%d recordings have none)", untold[0], len(untold))
    known = language.pronounce({word for words in written.values() for word in words})
    transcripts = {}
    for utterance, words in written.items():
        if unknown := [word for word in words if not known[word]]:
            log.warning("%s: left out: %r cannot be pronounced; add it to the lexicon", utterance.path, unknown[0])
        elif not words:
            log.warning("%s: left out: its transcript has no words", utterance.path)
        else:
            transcripts[utterance] = [Word(word, known[word]) for word in words]
    return transcripts


def _hold_out(utterances: list[CorpusEntry]) -> tuple[list[CorpusEntry], list[CorpusEntry]]:
    """Whole speakers where there are many; with few, that would cost too much, or hold out nothing."""
    held = [each.held_out for each in utterances]
    if not 0.02 * len(held) <= sum(held) <= 0.15 * len(held):
        held = [index % _HELD_OUT_EVERY == 0 for index in range(1, len(held) + 1)]
    pairs = list(zip(utterances, held, strict=True))
    return [each for each, out in pairs if not out], [each for each, out in pairs if out]


def _round(
    language: Language,
    earlier: TiedStates | None,
    heard: list[HeardFrames],
    transcripts: Transcripts,
    most_states: int,
    components: int,
) -> Arrays:
    aligned = [
        earlier.align(each.frames, words) if earlier else _flat_start(language, each, words)
        for each, words in ((each, transcripts[each.utterance]) for each in heard)
    ]
    fits = np.array([found[1] if found else -np.inf for found in aligned])
    if np.isfinite(fits).mean() <= 0.5:
        raise UserError("most recordings are too short for their transcripts; are they paired rightly?")
    misfit = _misfits(fits)
    usable = [
        (each.frames, found[0]) for each, found, out in zip(heard, aligned, misfit, strict=True) if found and not out
    ]
    frames, groups = map(np.concatenate, zip(*usable, strict=True))
    unsaid = np.flatnonzero(np.bincount(groups // POSITIONS, minlength=len(language.phones) + 1)[:-1] == 0)
    states = estimate(language, frames, groups, earlier, most_states, components)
    return states.stored() | {"used": np.flatnonzero(~misfit), "unsaid": unsaid}


def _misfits(fits: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A wrong transcript fits hardly better than the reference. In the first rounds, neither do many right ones."""
    median = float(np.median(fits))
    return fits < min(0.35 * median, median - 4 * max(float(np.median(abs(fits - median))), 0.2))


def _flat_start(language: Language, heard: HeardFrames, words: list[Word]) -> tuple[Indices, float] | None:
    phones = np.array([language.phones.index(phone) for word in words for phone in word.pronunciations[0]])
    said, (start, end) = (POSITIONS * phones[:, None] + np.arange(POSITIONS)).ravel(), heard.loud
    groups = np.full(len(heard.frames), POSITIONS * len(language.phones))
    if end - start < len(said):
        start, end = 0, len(groups) - 1
    groups[start:end] = evenly(said, end - start)
    return (groups, 0.0) if end - start >= len(said) else None


def _calibrated(file: ModelFile, held_out: list[CorpusEntry], transcripts: Transcripts, noises: Noises) -> ModelFile:
    speech, samples = [], 0
    for utterance in held_out:
        try:
            audio = read_speech(utterance.path, MOST_SECONDS)
        except Unusable as fault:
            log.warning("%s: left out: %s", utterance.path, fault)
            continue
        speech.append(Spoken(audio, [word.text for word in transcripts[utterance]]))
        if (samples := samples + len(audio)) > _CALIBRATION_SECONDS * RATE:
            break
    if sum(len(each.words) for each in speech) < 500:
        log.warning("too little speech is held out to fit the confidence, so it is that of en-gaussian")
        return file
    return with_rejection_fitted(calibrated(file, speech, noises, _CALIBRATION_LISTS), speech, noises)
