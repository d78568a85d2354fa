"""Trains a network for a given time on every core, with checkpoints to resume from."""

from __future__ import annotations

import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from appliance.training.neural import hardware

log = logging.getLogger(__name__)
Losses = Callable[[Generator, float], dict[str, Tensor]]  # from random numbers and the share of the time that is gone

_CHECKPOINT_SECONDS = 60
_HELD_OUT_SECONDS = 300


@dataclass(frozen=True)
class Schedule:
    minutes: float
    matrix_rate: float
    vector_rate: float
    batches_a_step: int

    def factor(self, progress: float, step: int) -> float:
        return min((step + 1) / 20, 1, (1.01 - progress) / 0.75)


def optimise(
    network: nn.Module,
    losses: Losses,
    schedule: Schedule,
    checkpoint: Path,
    held_out_loss: Callable[[], float] | None = None,
) -> None:
    """Minimise the sum of `losses`. The processes update one shared set of weights, without locks."""
    spent = 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        network.load_state_dict(saved["weights"])
        spent = saved["seconds"]
    budget, started = 60 * schedule.minutes, time.monotonic() - spent
    network.share_memory().to(hardware.device())

    def save() -> None:
        torch.save({"weights": network.state_dict(), "seconds": time.monotonic() - started}, f"{checkpoint}.partial")
        os.replace(f"{checkpoint}.partial", checkpoint)

    def work(rank: int, _count: int) -> None:
        rng, optimisers = np.random.default_rng([rank, int(spent)]), _optimisers(network, schedule)
        step, saved_at, checked_at, recent = 0, time.monotonic(), -math.inf, []
        while (progress := (time.monotonic() - started) / budget) < 1:
            for _ in range(schedule.batches_a_step):
                parts = losses(rng, progress)
                torch.stack(list(parts.values())).sum().backward()
                recent.append([part.item() for part in parts.values()])
            nn.utils.clip_grad_norm_(network.parameters(), schedule.batches_a_step * 2.0)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = group.setdefault("peak", group["lr"]) * schedule.factor(progress, step)
                optimiser.step()
                optimiser.zero_grad()
            step += 1
            if rank == 0 and time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                means = ", ".join(f"{name} {mean:.3f}" for name, mean in zip(parts, np.mean(recent, 0), strict=True))
                log.info("%s: %.0f%%, step %d, %s", checkpoint.stem, 100 * progress, step, means)
                save()
                saved_at, recent = time.monotonic(), []
                if held_out_loss and saved_at - checked_at > _HELD_OUT_SECONDS:
                    log.info("%s: held-out speakers: %.3f nats a phone", checkpoint.stem, held_out_loss())
                    checked_at = saved_at

    if spent < budget:
        hardware.on_every_core(work)
        save()
    network.cpu().eval()


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    matrices = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
    others = [weight for weight in network.parameters() if not any(weight is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, schedule.matrix_rate, 0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, schedule.vector_rate, (0.9, 0.98), weight_decay=0, fused=True),
    ]
