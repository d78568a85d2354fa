"""Adds a second look to a finished model: trains the larger network, stores it, and weighs its opinion."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from appliance.speech.decoder import Decoder
from appliance.speech.model import Doubt, model_from
from appliance.speech.model_file import ModelFile
from appliance.speech.neural_model import phone_set_of
from appliance.speech.neural_scorer import LOOK
from appliance.speech.spotting import Hit
from appliance.training.calibration import logistic_fit
from appliance.training.neural import hardware, look_network, student
from appliance.training.neural.batches import Batch, Batches
from appliance.training.neural.distil import held_out_loss, imitation_losses, weighed_losses
from appliance.training.neural.look_network import LookNetwork
from appliance.training.neural.optimiser import Schedule, optimise
from appliance.training.neural.stored_parts import Parts, arrays_of, layer_parts, load_arrays
from appliance.training.noises import Noises
from appliance.training.phrase_trials import HeardSpeech, Spoken

_WINDOW_FRAMES = (32, 60)  # most looks are between these long; each divides a batch
_READERS_SHARE, _MOST_READERS_MINUTES = 0.3, 8  # of the time: until they are of use, their errors would upset the rest
_LISTS, _LIST_SIZE = 3, 600
# A first logit outside the first pair is seldom overturned; a second one tells no more outside the second.
_DOUBT = Doubt(least=-6.5, most=4.5, least_second=-9, most_second=8)

log = logging.getLogger(__name__)


def trained_look(
    start: ModelFile | None, batches: Batches, held_out: Batches, work: Path, minutes: float
) -> LookNetwork:
    """On from the second look of `start`, or from Whisper if it has none."""
    network = imported_look(start) if start and LOOK in start.settings else look_network.from_whisper(batches.outputs)
    device, readers = hardware.device(), network.readers
    encode = torch.compile(network, dynamic=False)

    def measure(batch: Batch, frames: int, frozen: bool = False) -> list[Tensor]:
        windows = batch.mel.to(device).view(-1, student.STACKED * frames, student.MEL_BINS)
        with hardware.autocast():
            with torch.set_grad_enabled(not frozen):
                states = encode(windows)
            scores, guess = readers.phones(states).flatten(0, 1), readers.imitation(states).flatten(0, 1)
        return [batch.ctc_loss(scores), *imitation_losses(scores, guess, *batch.targets(device))]

    def losses(rng: Generator, progress: float, frozen: bool = False) -> dict[str, Tensor]:
        return weighed_losses(measure(batches.draw(rng), int(rng.choice(_WINDOW_FRAMES)), frozen), progress)

    check = held_out_loss(held_out, lambda batch: measure(batch, _WINDOW_FRAMES[-1])[0])
    first_minutes = min(_READERS_SHARE * minutes, _MOST_READERS_MINUTES)
    network.to(device)
    optimise(readers, partial(losses, frozen=True), Schedule(first_minutes, 2e-3, 2e-3, 1), work / "readers.pt")
    optimise(network, losses, Schedule(minutes - first_minutes, 2.5e-4, 3e-4, 3), work / "second_look.pt", check)
    return network


def with_look(file: ModelFile, network: LookNetwork) -> ModelFile:
    """Its opinion is not yet weighed."""
    head = network.readers.phones
    plain_norms: Parts = {"norm": _plain_norm(look_network.WIDTH), "head_norm": _plain_norm(head.last.in_features)}
    look = {"layer_count": look_network.LAYERS, "heads": look_network.HEADS, "block_count": len(head.blocks)}
    settings = look | {"peak": look_network.PEAK, "range": look_network.RANGE, "doubt": _DOUBT._asdict()}
    arrays = arrays_of(_in_look(plain_norms) | _parts(network))
    return ModelFile(file.kind, file.settings | {LOOK: settings}, file.arrays | arrays)


def imported_look(file: ModelFile) -> LookNetwork:
    """All but the layer that imitates the teacher, which no model file holds."""
    network = LookNetwork(phone_set_of(file).outputs)
    load_arrays(_parts(network), file.arrays)
    return network


def _parts(network: LookNetwork) -> Parts:
    head = network.readers.phones
    parts: Parts = {"smooth": network.smooth, "halve": network.halve, "positions": network.positions}
    parts |= {"join": head.first, "classify": head.last} | {f"block{n}": each for n, each in enumerate(head.blocks)}
    return _in_look(parts | layer_parts(network.layers))


def _in_look(parts: Parts) -> Parts:
    return {f"{LOOK}.{name}": part for name, part in parts.items()}


def _plain_norm(width: int) -> Tensor:
    return torch.stack([torch.ones(width), torch.zeros(width)])


def with_doubt_fitted(file: ModelFile, speech: Sequence[Spoken], noises: Noises) -> ModelFile:
    """Weighs the two opinions of each doubtful hit, so that a confidence means what it does without the second."""
    model, rng = model_from(file), np.random.default_rng(2)
    model.doubt = _DOUBT._replace(first_weight=0, second_weight=1)
    heard, rows = HeardSpeech(model, speech, noises, rng), []
    for chosen in heard.lists(_LISTS, _LIST_SIZE, rng):
        plan, trials = heard.trials(model, chosen)
        looked = (hit for _, hit in Decoder(model).decode(replace(plan, threshold=0), [heard.audio[:, None]]))
        seconds = {(hit.phrase, hit.score): hit.logit for hit in looked if isinstance(hit, Hit)}
        for trial in trials:
            opinions = trial.logits, [seconds.get((trial.text, score), np.nan) for score in trial.scores]
            rows.append(
                np.column_stack([*opinions, np.ones(len(trial.scores)), trial.right, trial.weights(heard.hours)])
            )
    table = np.concatenate(rows)
    table = table[np.isfinite(table[:, 1])]  # a hit that repeats a likely one is dropped
    table = table[(table[:, 0] > _DOUBT.least) & (table[:, 0] < _DOUBT.most)]
    first, second, offset = logistic_fit(table[:, :3], table[:, 3] > 0, table[:, 4]).tolist()
    log.info("weighed the first and second opinions of %d doubtful hits: %.2f and %.2f", len(table), first, second)
    doubt = _DOUBT._replace(first_weight=first, second_weight=max(second, 0), offset=offset)
    return replace(file, settings=file.settings | {LOOK: file.settings[LOOK] | {"doubt": doubt._asdict()}})
