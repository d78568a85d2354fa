"""Teaches a finished model one language or accent. The model itself is the teacher, so nothing is downloaded."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
import torch

from appliance.errors import UserError
from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.model import ADAPTED_TO
from appliance.training.corpora import CorpusEntry, evenly_held_out
from appliance.training.hmm.word_stock import with_word_stock
from appliance.training.neural import student, whisper
from appliance.training.neural.batches import Batches
from appliance.training.neural.distil import distil
from appliance.training.neural.export import imported, network_arrays
from appliance.training.neural.labels import FRAME_SAMPLES, Labelled, align, spell_out
from appliance.training.neural.teacher import STATE_SIZE, trimmed_wideband
from appliance.training.neural.transcription import Transcriber
from appliance.training.noises import Noises
from appliance.training.phone_errors import with_phone_errors
from appliance.training.phrase_trials import Spoken
from firmware_iface.errors import SourceError

_LEAST_SPEAKERS = 3
_WORST_ALIGNMENT = -6.0  # nats a phone: lenient, as the model has yet to learn how these people sound
_RATE = 3e-4  # half that of the recipe, since one language's hour is soon learned by heart
_FEW_WORDS = 500

log = logging.getLogger(__name__)


def adapted(
    start: ModelFile, utterances: list[CorpusEntry], noises: Noises, work: Path, minutes: float
) -> tuple[ModelFile, list[Spoken]]:
    """From utterances in one language. Also gives the held-out speech. The confidence stays calibrated as it was."""
    torch.set_num_threads(1)  # training forks a process for each core
    network, transcriber = imported(start), Transcriber.of(start)
    utterances = evenly_held_out([each for each in utterances if each.text])
    if (speakers := len({each.speaker for each in utterances})) < _LEAST_SPEAKERS:
        raise UserError(
            f"speakers with transcripts: {speakers}, but {_LEAST_SPEAKERS} are needed; "
            "put recordings in SPEAKER/NAME.wav, and their texts in SPEAKER/NAME.txt"
        )
    recordings = list(_read(utterances))
    spell_out(recordings, transcriber)
    fitting = [each for each in recordings if each.words and _label(network, each) > _WORST_ALIGNMENT]
    learned, held_out = ([each for each in fitting if each.utterance.held_out == side] for side in (False, True))
    if not (learned and held_out) or len(fitting) < len(utterances) / 2:
        raise UserError("most recordings cannot be read, or their texts do not fit them; is the language right?")
    _describe(learned, held_out, len(utterances))
    run = zlib.crc32(repr(utterances).encode(errors="replace"), zlib.crc32(start.arrays["norm"].tobytes()))
    checkpoint = work / f"adapted-{run:08x}.pt"  # so that only the same run is resumed
    distil(network, Batches(learned, noises), Batches(held_out, noises), minutes, checkpoint, rate=_RATE)

    speech, language = [Spoken(each.audio, each.words) for each in held_out], utterances[0].language
    file = replace(start, arrays=start.arrays | network_arrays(network))
    file = with_word_stock(file, [each.audio for each in recordings], noises)
    if transcriber.folding:
        file = with_phone_errors(file, [(language, each) for each in speech], noises)
        file = replace(file, settings=file.settings | {ADAPTED_TO: language})
    return file, speech


def _read(utterances: list[CorpusEntry]) -> Iterator[Labelled]:
    nothing = np.zeros(0, np.int64)
    for each in utterances:
        try:
            audio = (soxr.resample(trimmed_wideband(each.path), whisper.RATE, RATE) * 32767).astype(np.int16)
        except (SourceError, ValueError) as error:
            log.warning("%s: left out: %s", each.path, error)
            continue
        no_states = np.broadcast_to(np.float16(0), (len(audio) // FRAME_SAMPLES, STATE_SIZE))
        yield Labelled(each, audio, no_states, [], nothing, nothing, no_states)


@torch.inference_mode()
def _label(network: student.Student, recording: Labelled) -> float:
    """With what the network hears in the clean recording, which training then stays near. Returns the text's fit."""
    late, frames = sum(student.DELAYS), len(recording.states)
    padding = (late + -(frames + late) % student.BLOCK) * FRAME_SAMPLES
    samples = torch.from_numpy(np.pad(recording.audio, (0, padding)) / np.float32(32768))
    logits, _ = network(student.log_mel(samples, student.narrowband_filters()), network.attention_biases())
    scores = logits[late : late + frames].log_softmax(1).numpy()
    recording.log_posteriors = scores.astype(np.float16)
    recording.frames, fit = align(scores, recording.outputs)
    return fit


def _describe(learned: list[Labelled], held_out: list[Labelled], given: int) -> None:
    for verb, part in (("learning from", learned), ("holding out", held_out)):
        minutes, speakers = sum(len(each.audio) for each in part) / RATE / 60, {e.utterance.speaker for e in part}
        log.info("%s %.1f minutes; speakers: %d", verb, minutes, len(speakers))
    if unused := given - len(learned) - len(held_out):
        log.warning("%d recordings are left out: unreadable, or their texts cannot be pronounced or do not fit", unused)
    if (words := len({word for each in learned for word in each.words})) < _FEW_WORDS:
        log.warning("the texts hold only %d different words: the gain is for those, and others may get worse", words)
