"""Whether this processor has room for the large model's second looks."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

import numpy as np

from appliance.control.checkup.finding import Finding
from appliance.service.config import Config
from appliance.service.workers.line import load_of
from appliance.speech.model import DEFAULT_MODEL, LARGE_MODEL, load_model
from appliance.speech.neural_scorer import encoded

_LOOK_FRAMES = 42  # those of a look at one word
_LOOKS_A_SECOND = 0.5  # on a line that is all talk, with the network's own work counted in
_MOST_LOAD = 0.5  # of the cores
_SLOWEST_LOOK_SECONDS = 0.6  # a hit waits that long, and a step of a slower one overruns a frame


def check_room(config: Config) -> Iterator[Finding]:
    large, small = ([line for line in config.lines if line.model == name] for name in (LARGE_MODEL, DEFAULT_MODEL))
    if not large and not small:
        return
    seconds = _look_seconds()
    looks_a_second = _MOST_LOAD * len(os.sched_getaffinity(0)) / seconds
    room = int(looks_a_second / _LOOKS_A_SECOND) if seconds < _SLOWEST_LOOK_SECONDS else 0
    figure = f"a second look takes {1000 * seconds:.0f} ms here, so there is room for about {room} busy lines"
    if sum(map(load_of, large)) > room:
        yield Finding("PROBLEM", LARGE_MODEL, f"{figure}, which is too few; go back to the model {DEFAULT_MODEL}")
    elif large:
        yield Finding("ok", LARGE_MODEL, figure)
    elif sum(map(load_of, small)) <= room:
        yield Finding(
            "ok", LARGE_MODEL, f"{figure} with this more accurate model; in the console: set model {LARGE_MODEL}"
        )


def _look_seconds() -> float:
    model, features, costs = load_model(LARGE_MODEL), np.zeros((4 * _LOOK_FRAMES, 64), np.float32), []
    for _ in range(2):  # the first also brings the weights into memory
        started = time.thread_time()
        encoded(model.scorer, features, _LOOK_FRAMES)
        costs.append(time.thread_time() - started)
    return min(costs)
