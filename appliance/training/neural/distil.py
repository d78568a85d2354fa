"""Trains the student on simulated lines: to say the phones, and to imitate the teacher that heard clean audio."""

from __future__ import annotations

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
    device, use_bfloat16 = hardware.device(), hardware.fast_dtype() == torch.bfloat16
    checks = held_out.fixed(_HELD_OUT_BATCHES)

    @torch.compile(dynamic=False)
    def frame_losses(
        mel: Tensor, biases: list[Tensor], places: Tensor | None, states: Tensor, heard: Tensor
    ) -> list[Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
            logits, guess = network(mel, biases, places)
        scores = logits[_LATE:].float().log_softmax(1)
        likeness = functional.cosine_similarity(guess[_LATE:].float(), states[:-_LATE])
        spoken = (states[:-_LATE, 0] != 0).float()
        return [scores, -(heard[:-_LATE] * scores).sum(1).mean(), (spoken - likeness).mean()]

    def measure(batch: Batch, places: Tensor | None) -> list[Tensor]:
        """The CTC loss, and the two losses of imitation."""
        targets = (torch.from_numpy(target).to(device) for target in (batch.states, batch.posteriors))
        scores, *imitation = frame_losses(batch.mel.to(device), network.attention_biases(), places, *targets)
        return [batch.ctc_loss(scores), *imitation]

    def places_at(first: int, progress: float) -> Tensor | None:
        if positions is None:
            return None
        endless = torch.cat([positions, positions.flip(0)] * 2).to(device)
        return endless[first : first + BATCH_FRAMES] * max(1 - progress / _POSITIONS_FADE, 0)

    def losses(rng: Generator, progress: float) -> dict[str, Tensor]:
        places = places_at(int(rng.integers(BATCH_FRAMES)), progress)
        ctc, posterior_loss, state_loss = measure(batches.draw(rng), places)
        imitation = min(2, 2.5 - 1.7 * progress)  # the teacher leads at first; the phones are what counts in the end
        return {"ctc": ctc, "posteriors": 0.3 * posterior_loss, "states": imitation * state_loss}

    def held_out_loss() -> float:
        """In nats a phone."""
        total = BATCH_FRAMES * sum(measure(batch, places_at(0, 1))[0].item() for batch in checks)
        return total / sum(len(each.outputs) for batch in checks for each in batch.stretches)

    optimise(network, losses, Schedule(minutes, rate, 1e-3, 6), checkpoint, held_out_loss)
