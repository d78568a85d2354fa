"""From corpora to a neural model. Each stage keeps its results in a work folder, so a second run resumes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from appliance.errors import UserError
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.catalogue import code_of
from appliance.speech.multilingual.folding import Folding
from appliance.training.calibration import calibrated
from appliance.training.corpora import CorpusEntry, evenly_held_out
from appliance.training.hmm.word_stock import with_word_stock
from appliance.training.long_words import long_words
from appliance.training.neural.batches import Batches
from appliance.training.neural.cutting import cut, fit_imitation, fit_phones
from appliance.training.neural.distil import distil
from appliance.training.neural.export import export, imported
from appliance.training.neural.labels import Labelled, labelled_recordings
from appliance.training.neural.second_look import trained_look, with_doubt_fitted, with_look
from appliance.training.neural.student import Student, from_whisper
from appliance.training.neural.teacher import write_shards
from appliance.training.neural.transcription import Transcriber
from appliance.training.neural.verifier import with_verifier
from appliance.training.noises import Noises
from appliance.training.phone_errors import with_phone_errors
from appliance.training.phrase_trials import Spoken
from appliance.training.rejection_fit import with_rejection_fitted

_LEAST_WORDS = 150
_HEAD_SHARE, _MOST_HEAD_MINUTES = 0.02, 4  # of the training time, for the layers that read phones from the teacher
_STREAMING_SHARE = 0.15  # of the training time, in which Whisper learns to stream
_LOOK_SHARE = 0.25  # of the training time, and on top of it
_FITTING_BATCHES, _PHONE_BATCHES = 8, 60


def train(
    utterances: list[CorpusEntry],
    noise_folders: Sequence[Path],
    work: Path,
    minutes: float,
    start: ModelFile | None,
    large: bool,
    smaller: bool,
) -> Iterator[ModelFile]:
    """From Whisper, or on from the model `start`. Gives the model and then, if `large`, the same with a second look."""
    torch.set_num_threads(1)  # the stages fork a process for each core
    transcriber = _transcriber(utterances, start)
    if transcriber.folding:
        utterances = evenly_held_out(utterances)
    for side, whose in ((False, "training"), (True, "held-out")):
        words = {word for each in utterances if each.held_out == side for word in (each.text or "").split()}
        if len(words) < _LEAST_WORDS:
            raise UserError(
                f"the {whose} speakers' transcripts hold {len(words)} different words; {_LEAST_WORDS} are needed"
            )
    network = imported(start) if start else None
    noises = Noises(noise_folders, np.random.default_rng(0))
    word_arrays = {} if transcriber.folding else {"long_words": long_words()}
    write_shards(utterances, work / "shards", dictate=not transcriber.folding)
    head_minutes = min(_HEAD_SHARE * minutes, _MOST_HEAD_MINUTES)
    recordings = labelled_recordings(utterances, work / "shards", head_minutes, transcriber)
    batches = Batches([each for each in recordings if not each.utterance.held_out], noises)
    held_out = [each for each in recordings if each.utterance.held_out and each.words]
    if transcriber.folding:  # English has a model of its own, and far more speech: it would set the confidence
        held_out = [each for each in held_out if code_of(each.utterance.language) != "en"] or held_out
    speech = [Spoken(each.audio, each.words) for each in held_out]
    checks = Batches(held_out, noises)
    network = trained(network, batches, checks, work, minutes, smaller)
    file = finished(network, recordings, speech, noises, transcriber)
    yield (file := replace(file, arrays=file.arrays | word_arrays))  # last, so that no decoy hides a trial's candidate
    if large:
        look = trained_look(start, batches, checks, work, _LOOK_SHARE * minutes)
        yield with_doubt_fitted(with_look(file, look), speech, noises)


def _transcriber(utterances: list[CorpusEntry], start: ModelFile | None) -> Transcriber:
    if start and start.kind == "multilingual":  # it keeps the phones that it was trained with
        return Transcriber.of(start)
    english = all(each.foreign or code_of(each.language) == "en" for each in utterances)
    return Transcriber(None if english else Folding.shared())


def trained(
    network: Student | None, batches: Batches, held_out: Batches, work: Path, minutes: float, smaller: bool
) -> Student:
    if network is None:
        network, positions = from_whisper(batches.outputs)
        distil(network, batches, held_out, _STREAMING_SHARE * minutes, work / "streaming.pt", positions)
        minutes *= 1 - _STREAMING_SHARE
    samples = batches.fixed(_FITTING_BATCHES)
    if smaller:
        cut(network, samples)
    fit_imitation(network, samples)
    if network.phones.out_features != batches.outputs:
        fit_phones(network, batches.fixed(_PHONE_BATCHES))
    distil(network, batches, held_out, minutes, work / ("cut.pt" if smaller else "student.pt"))
    return network


def finished(
    network: Student, recordings: list[Labelled], speech: list[Spoken], noises: Noises, transcriber: Transcriber
) -> ModelFile:
    said = [each.outputs for each in recordings if each.words and not each.utterance.held_out]
    file = transcriber.marked(export(network, said, transcriber.phone_set))
    file = with_word_stock(file, [each.audio for each in speech], noises)
    if transcriber.folding:
        tested = (each for each in recordings if each.words and each.utterance.held_out)
        file = with_phone_errors(file, [(e.utterance.language, Spoken(e.audio, e.words)) for e in tested], noises)
    for fitted in (calibrated, with_verifier, with_rejection_fitted):
        file = fitted(file, speech, noises)
    return file
