"""From corpora to a neural model. Each stage keeps its results in a work folder, so a second run resumes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from appliance.errors import UserError
from appliance.speech.model_file import ModelFile
from appliance.training.calibration import calibrated
from appliance.training.corpora import HELD_OUT_PERCENT, CorpusEntry
from appliance.training.hmm.word_stock import with_word_stock
from appliance.training.neural.batches import Batches
from appliance.training.neural.cutting import HIDDEN, SMOOTHED, cut, fit_imitation
from appliance.training.neural.distil import distil
from appliance.training.neural.export import export, imported
from appliance.training.neural.labels import Labelled, labelled_recordings
from appliance.training.neural.second_look import with_second_look
from appliance.training.neural.student import Student, from_whisper
from appliance.training.neural.teacher import write_shards
from appliance.training.neural.verifier import with_verifier
from appliance.training.noises import Noises
from appliance.training.phrase_trials import Spoken
from appliance.training.rejection_fit import with_rejection_fitted

_LEAST_WORDS = 150
_HEAD_SHARE, _MOST_HEAD_MINUTES = 0.02, 4  # of the training time, for the layers that read phones from the teacher
_UNCUT_SHARE = 0.15  # of the training time, in which Whisper learns to stream and shows which units it then needs
_LOOK_SHARE = 0.1  # of the training time, and on top of it
_CUT_BATCHES = 8


def train(
    utterances: list[CorpusEntry],
    noise_folders: Sequence[Path],
    work: Path,
    minutes: float,
    start: ModelFile | None,
    large: bool,
) -> Iterator[ModelFile]:
    """From Whisper, or on from the model `start`. Gives the model and then, if `large`, the same with a second look."""
    torch.set_num_threads(1)  # the stages fork a process for each core
    for side, whose in ((False, "training"), (True, f"held-out ({HELD_OUT_PERCENT}%)")):
        words = {word for each in utterances if each.held_out == side for word in (each.text or "").split()}
        if len(words) < _LEAST_WORDS:
            raise UserError(
                f"the {whose} speakers' transcripts hold {len(words)} different words; {_LEAST_WORDS} are needed"
            )
    network = imported(start) if start else None
    noises = Noises(noise_folders, np.random.default_rng(0))
    write_shards(utterances, work / "shards")
    recordings = labelled_recordings(utterances, work / "shards", min(_HEAD_SHARE * minutes, _MOST_HEAD_MINUTES))
    batches = Batches([each for each in recordings if not each.utterance.held_out], noises)
    held_out = [each for each in recordings if each.utterance.held_out and each.words]
    speech = [Spoken(each.audio, each.words) for each in held_out]
    network = trained(network, batches, Batches(held_out, noises), work, minutes)
    yield (file := finished(network, recordings, speech, noises))
    if large:
        yield with_second_look(file, batches, speech, noises, _LOOK_SHARE * minutes, work / "look.pt")


def trained(network: Student | None, batches: Batches, held_out: Batches, work: Path, minutes: float) -> Student:
    if network is None:
        network, positions = from_whisper()
        distil(network, batches, held_out, _UNCUT_SHARE * minutes, work / "uncut.pt", positions)
        minutes *= 1 - _UNCUT_SHARE
    if (work / "student.pt").exists():
        network = Student(SMOOTHED, HIDDEN)
    else:
        samples = batches.fixed(_CUT_BATCHES)
        cut(network, samples)
        fit_imitation(network, samples)
    distil(network, batches, held_out, minutes, work / "student.pt")
    return network


def finished(network: Student, recordings: list[Labelled], speech: list[Spoken], noises: Noises) -> ModelFile:
    file = export(network, [each.outputs for each in recordings if each.words and not each.utterance.held_out])
    file = with_word_stock(file, [each.audio for each in speech], noises)
    for fitted in (calibrated, with_verifier, with_rejection_fitted):
        file = fitted(file, speech, noises)
    return file
