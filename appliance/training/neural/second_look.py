"""Adds a second look to a finished model: Whisper base's frozen encoder, a head for phones, and their weight."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from appliance.speech.decoder import Decoder
from appliance.speech.model import Doubt, Model, model_from
from appliance.speech.model_file import ModelFile
from appliance.speech.neural_scorer import LOOK, encoded
from appliance.speech.spotting import Hit
from appliance.training.calibration import logistic_fit
from appliance.training.int8 import packed_matrix
from appliance.training.neural import hardware, student, whisper
from appliance.training.neural.batches import Batch, Batches
from appliance.training.neural.export import Arrays, attention_matrix
from appliance.training.neural.head import PhoneHead
from appliance.training.neural.optimiser import Schedule, optimise
from appliance.training.noises import Noises
from appliance.training.phrase_trials import HeardSpeech, Spoken
from native._decoder import lib

SOURCE, WIDTH = "openai/whisper-base", 512
_LAYERS = 5  # the sixth is further from the teacher's states than the fifth
_PEAK, _RANGE = 1.2, 2.0  # Whisper's features of ordinary speech peak about there, and it floors them 80 dB lower
_WINDOW_FRAMES = (30, 36, 48, 72)  # as long as most looks are; each divides a batch
_USES, _KEPT_BATCHES = 4, 500  # encoding a batch costs five times as much as learning from it
_LISTS, _LIST_SIZE = 3, 600
# A first logit outside the first pair is seldom overturned; a second one tells no more outside the second.
_DOUBT = Doubt(least=-6.5, most=4.5, least_second=-9, most_second=8)

log = logging.getLogger(__name__)


def with_second_look(
    file: ModelFile, batches: Batches, speech: Sequence[Spoken], noises: Noises, minutes: float, checkpoint: Path
) -> ModelFile:
    head = PhoneHead(2 * WIDTH, batches.outputs)
    train_head(head, model_from(with_encoder(file, head)), batches, minutes, checkpoint)
    return with_doubt_fitted(with_encoder(file, head), speech, noises)


@torch.no_grad()
def with_encoder(file: ModelFile, head: PhoneHead) -> ModelFile:
    source = whisper.encoder_weights(SOURCE)
    first, second = source["conv1.weight"], source["conv2.weight"]
    empty_bins = (_PEAK - _RANGE) * first[:, student.MEL_BINS :].sum((1, 2))  # those above 4 kHz
    matrices = {
        "smooth": (first[:, : student.MEL_BINS].mT.flatten(1), source["conv1.bias"] + empty_bins),
        "halve": (second.mT.flatten(1), source["conv2.bias"]),
        "join": (head.first.weight, head.first.bias),
        "classify": (head.last.weight, head.last.bias),
    }
    for index, block in enumerate(head.blocks):
        matrices[f"block{index}"] = block.get_parameter("weight"), block.get_parameter("bias")
    tensors = {"positions": source["embed_positions.weight"][: 2 * lib.TR_LOOK_FRAMES]}
    tensors |= {"norm": _plain_norm(WIDTH), "head_norm": _plain_norm(head.last.in_features)}
    arrays: Arrays = {}
    for index in range(_LAYERS):
        layer = whisper.layer_weights(source, index)
        matrices |= {f"{index}.{name}": layer[name] for name in ("out", "up", "down")}
        tensors |= {f"{index}.{name}": torch.stack(layer[name]) for name in ("attention_norm", "feed_norm")}
        arrays |= attention_matrix(f"{index}.attend", layer["query"], layer["key"], layer["value"])
    for name, (weights, biases) in matrices.items():
        arrays |= packed_matrix(name, weights.numpy(), biases.numpy())
    arrays |= {name: tensor.numpy() for name, tensor in tensors.items()}
    look = {"layer_count": _LAYERS, "heads": WIDTH // whisper.HEAD_SIZE, "block_count": len(head.blocks)}
    settings = {LOOK: look | {"peak": _PEAK, "range": _RANGE, "doubt": _DOUBT._asdict()}}
    named = {f"{LOOK}.{name}": array for name, array in arrays.items()}
    return ModelFile(file.kind, file.settings | settings, file.arrays | named)


def _plain_norm(width: int) -> Tensor:
    return torch.stack([torch.ones(width), torch.zeros(width)])


def train_head(head: PhoneHead, model: Model, batches: Batches, minutes: float, checkpoint: Path) -> None:
    """The decoder encodes the windows: it is twice as fast as PyTorch, and the head learns its rounding."""
    kept: deque[tuple[Tensor, Tensor, Batch]] = deque(maxlen=_KEPT_BATCHES)

    def losses(rng: Generator, _progress: float) -> dict[str, Tensor]:
        if fresh := not kept or rng.random() < 1 / _USES:
            batch = batches.draw(rng)
            states = torch.from_numpy(
                encoded(model.scorer, batch.mel.numpy(), int(rng.choice(_WINDOW_FRAMES)))[0]
            ).half()
            lean = replace(
                batch, mel=torch.empty(0), states=np.empty(0, np.float32), posteriors=np.empty(0, np.float32)
            )
            kept.append((states, torch.from_numpy(batch.posteriors).half(), lean))
        states, heard, batch = kept[-1 if fresh else int(rng.integers(len(kept)))]
        scores = head(states.to(hardware.device(), torch.float32)).flatten(0, 1)
        return {"ctc": batch.ctc_loss(scores), "posteriors": -0.5 * (heard.to(scores) * scores).sum(1).mean()}

    optimise(head, losses, Schedule(minutes, 2e-3, 2e-3, 3), checkpoint)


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
