"""Where the neural recipe computes, and how it shares the work among cores."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable

import torch

from appliance.errors import UserError


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype() -> torch.dtype:
    """bfloat16 is five times as fast as float32 on a CPU that has it, and far slower on one that has not."""
    native = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=fast_dtype() == torch.bfloat16)


def on_every_core(job: Callable[[int, int], None]) -> None:
    """Run job(rank, count) in one single-threaded process a core, or once on a GPU.

    Threads that meet at a barrier after every operation all stall when anything else wants a core; processes don't.
    """
    if device().type == "cuda":
        job(0, 1)
        return
    count = len(os.sched_getaffinity(0))
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=job, args=(rank, count), daemon=True) for rank in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise UserError("a training process failed; run the same command again to resume")
