"""Trains the network of native/search/verifier.c on a model's own candidates in held-out speech."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from appliance.speech.c_objects import Pointer, pointer
from appliance.speech.model import Model, model_from
from appliance.speech.model_file import ModelFile
from appliance.speech.phones import ENGLISH, Place
from appliance.speech.spotting import PhrasePlan
from appliance.speech.verifier import PREFIX, Verifier
from appliance.training.noises import Noises
from appliance.training.phrase_trials import HeardSpeech, Spoken
from native._decoder import ffi, lib

WIDTH = lib.TR_VERIFIER_WIDTH
_LINES, _LISTS_A_LINE, _LIST_SIZE = 4, 16, 300  # the speech goes over several lines, as there is little of it
_TRACE_ROWS_AN_HOUR = 4_000_000
_EPOCHS, _BATCH = 12, 512
_WORST_MISTAKES = 15  # of a phrase are all kept; short words have thousands, of which ever fewer stand for the rest

log = logging.getLogger(__name__)
Rows = NDArray[np.float32]


class Candidate(NamedTuple):
    rows: Rows  # the candidate's, of the trace
    right: bool
    weight: float


@dataclass(frozen=True, eq=False)
class Tracer(Verifier):
    rows: Rows
    trace: Pointer = field(default_factory=lambda: ffi.new("tr_trace *"))

    def c_fields(self) -> dict[str, Any]:
        self.trace[0] = {"rows": pointer(self.rows), "count": 0, "capacity": len(self.rows)}
        return super().c_fields() | {"trace": self.trace}

    def candidates(self, plan: PhrasePlan) -> dict[tuple[str, float], Rows]:
        """Those of the last search, by phrase and score."""
        found, first, count = {}, 0, min(self.trace.count, len(self.rows))
        while first < count:
            label, score, phones = self.rows[first, :3].tolist()
            if (end := first + 1 + int(phones)) <= count:
                found[plan.phrases[plan.wordings.phrase(int(label))], score] = self.rows[first:end]
            first = end
        return found


class VerifierNetwork(nn.Module):
    def __init__(self, phones: int = len(ENGLISH)) -> None:
        super().__init__()
        self.by_phone, self.by_place = (nn.Parameter(torch.zeros(count, WIDTH)) for count in (phones, len(Place)))
        self.recurrent = nn.Linear(lib.TR_PHONE_CLUES + WIDTH, WIDTH, bias=False)
        self.pooled, self.verdict = nn.Linear(2 * WIDTH + lib.TR_PATH_CLUES, WIDTH), nn.Linear(WIDTH, 1)

    def by_output(self) -> Tensor:
        return (self.by_place[:, None] + self.by_phone).flatten(0, 1)

    def forward(self, rows: Tensor) -> Tensor:
        """The logits of candidates that have equally many phones."""
        state, states = torch.zeros(len(rows), WIDTH), []
        added = functional.embedding(rows[:, 1:, 0].long(), self.by_output())
        for clues, phone in zip(rows[:, 1:, 1 : 1 + lib.TR_PHONE_CLUES].unbind(1), added.unbind(1), strict=True):
            states.append(state := functional.relu6(phone + self.recurrent(torch.cat([clues, state], 1))))
        every = torch.stack(states)
        pooled = self.pooled(torch.cat([every.mean(0), every.amax(0), rows[:, 0, -lib.TR_PATH_CLUES :]], 1))
        logits: Tensor = self.verdict(pooled.relu())[:, 0]
        return logits

    @torch.no_grad()
    def arrays(self) -> dict[str, Rows]:
        tensors = {
            "by_output": self.by_output(),
            "recurrent": self.recurrent.weight.T,
            "pooled": torch.cat([self.pooled.weight.T, self.pooled.bias[None]]),
            "verdict": torch.cat([self.verdict.weight[0], self.verdict.bias]),
        }
        return {PREFIX + name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}


def with_verifier(file: ModelFile, speech: Sequence[Spoken], noises: Noises) -> ModelFile:
    """For a calibrated model that has none."""
    model, rng = model_from(file), np.random.default_rng(1)
    found = [each for _ in range(_LINES) for each in examples(model, HeardSpeech(model, speech, noises, rng), rng)]
    log.info("training the verifier on %d candidates, of which %d are right", len(found), sum(e.right for e in found))
    return replace(file, arrays=file.arrays | fitted_network(found, rng, len(model.phones)).arrays())


def examples(model: Model, heard: HeardSpeech, rng: Generator) -> Iterator[Candidate]:
    rows = np.empty((int(_TRACE_ROWS_AN_HOUR * heard.hours), lib.TR_TRACE_WIDTH), np.float32)
    model.verifier = tracer = Tracer(len(Place) * len(model.phones), {}, rows)
    for chosen in heard.lists(_LISTS_A_LINE, _LIST_SIZE, rng):
        plan, trials = heard.trials(model, chosen)
        traced = tracer.candidates(plan)
        for trial in trials:
            chances = np.where(trial.at_source, 1, np.minimum(_WORST_MISTAKES / np.arange(1, len(trial.scores) + 1), 1))
            weights = trial.weights(heard.hours) / chances
            for index in np.flatnonzero(rng.random(len(chances)) < chances):
                if (own := traced.get((trial.text, trial.scores[index]))) is not None:
                    yield Candidate(own.copy(), bool(trial.right[index]), weights[index])


def fitted_network(found: list[Candidate], rng: Generator, phones: int = len(ENGLISH)) -> VerifierNetwork:
    torch.manual_seed(0)
    network, alike = VerifierNetwork(phones), list(by_length(found))
    batches = [(group, first) for group in alike for first in range(0, len(group[0]), _BATCH)]
    others = [weights for weights in network.parameters() if weights is not network.by_phone]
    optimiser = torch.optim.AdamW(others, fused=True)
    optimiser.add_param_group({"params": [network.by_phone], "weight_decay": 1.0})  # a rare phone has few examples
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, _EPOCHS * len(batches) + 1)
    for _ in range(_EPOCHS):
        orders = {id(group): torch.from_numpy(rng.permutation(len(group[0]))) for group in alike}
        for group, first in (batches[index] for index in rng.permutation(len(batches))):
            rows, right, weights = (each[orders[id(group)][first : first + _BATCH]] for each in group)
            optimiser.zero_grad()
            (
                functional.binary_cross_entropy_with_logits(network(rows), right, weights, reduction="sum") / _BATCH
            ).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            schedule.step()
    return network


def by_length(found: list[Candidate]) -> Iterator[list[Tensor]]:
    for length in sorted({len(each.rows) for each in found}):
        columns = zip(*(each for each in found if len(each.rows) == length), strict=True)
        yield [torch.from_numpy(np.array(column, np.float32)) for column in columns]
