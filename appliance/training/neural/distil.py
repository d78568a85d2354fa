"""Trains the student on simulated lines: to say the phones, and to imitate the teacher that heard clean audio."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from appliance.training.neural import hardware, student
from appliance.training.neural.batches import BATCH_FRAMES, Batch, Batches
from appliance.training.neural.optimiser import Schedule, optimise

_POSITIONS_FADE = 0.7  # the share of training over which a bias by distance takes over from Whisper's positions
_HELD_OUT_BATCHES = 16
_LATE = sum(student.DELAYS)


def distil(
    network: student.Student,
    batches: Batches,
    held_out: Batches,
    minutes: float,
    checkpoint: Path,
    positions: Tensor | None = None,
    rate: float = 6e-4,
) -> None:
    """With Whisper's `positions`, the network also learns to do without them."""
    device = hardware.device()

    @torch.compile(dynamic=False)
    def frame_losses(
        mel: Tensor, biases: list[Tensor], places: Tensor | None, states: Tensor, heard: Tensor
    ) -> list[Tensor]:
        logits, guess = network(mel, biases, places)
        scores = logits[_LATE:].float().log_softmax(1)
        return [scores, *imitation_losses(scores, guess[_LATE:], states[:-_LATE], heard[:-_LATE])]

    def measure(batch: Batch, places: Tensor | None) -> list[Tensor]:
        with hardware.autocast():
            scores, *imitation = frame_losses(
                batch.mel.to(device), network.attention_biases(), places, *batch.targets(device)
            )
        return [batch.ctc_loss(scores), *imitation]

    def places_at(first: int, progress: float) -> Tensor | None:
        if positions is None:
            return None
        endless = torch.cat([positions, positions.flip(0)] * 2).to(device)
        return endless[first : first + BATCH_FRAMES] * max(1 - progress / _POSITIONS_FADE, 0)

    def losses(rng: Generator, progress: float) -> dict[str, Tensor]:
        places = places_at(int(rng.integers(BATCH_FRAMES)), progress)
        return weighed_losses(measure(batches.draw(rng), places), progress)

    check = held_out_loss(held_out, lambda batch: measure(batch, places_at(0, 1))[0])
    optimise(network, losses, Schedule(minutes, rate, 1e-3, 6), checkpoint, check)


def imitation_losses(scores: Tensor, guess: Tensor, states: Tensor, heard: Tensor) -> list[Tensor]:
    """Of log posteriors against those that the teacher `heard`, and of a guess at its `states`."""
    spoken = (states[:, 0] != 0).float()
    return [-(heard * scores).sum(1).mean(), (spoken - functional.cosine_similarity(guess.float(), states)).mean()]


def weighed_losses(losses: list[Tensor], progress: float) -> dict[str, Tensor]:
    """From the CTC loss and the two of imitation."""
    ctc, posterior_loss, state_loss = losses
    imitation = min(2, 2.5 - 1.7 * progress)  # the teacher leads at first; the phones are what counts in the end
    return {"ctc": ctc, "posteriors": 0.3 * posterior_loss, "states": imitation * state_loss}


def held_out_loss(held_out: Batches, ctc_loss: Callable[[Batch], Tensor]) -> Callable[[], float]:
    """A check that gives nats a phone, always on the same batches."""
    checks = held_out.fixed(_HELD_OUT_BATCHES)
    phones = sum(len(each.outputs) for batch in checks for each in batch.stretches)
    return lambda: BATCH_FRAMES * sum(ctc_loss(batch).item() for batch in checks) / phones
